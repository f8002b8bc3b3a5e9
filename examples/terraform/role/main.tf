# Builds one role while Terraform plans. `nodecfg` must be on PATH.
#
#   module "web" {
#     source = "./examples/terraform/role"
#     file   = "${path.module}/main.nodecfg"
#     role   = "web"
#     params = { env = "prod" }
#   }

terraform {
  required_version = ">= 1.5"

  required_providers {
    external = {
      source  = "hashicorp/external"
      version = ">= 2.3"
    }
  }
}

data "external" "build" {
  program = [var.program, "terraform"]

  query = {
    file   = var.file
    role   = var.role
    params = jsonencode(var.params)
  }
}
