# Puts a built role's staged objects in their bucket, and gives its startup script.
#
#   nodecfg build examples/hpc -p stage=gs://acme-boot/hpc
#
#   module "gpu_startup" {
#     source   = "./examples/terraform/gce"
#     role_dir = "out/gpu"
#     stage    = "gs://acme-boot/hpc"
#     location = "us-central1"
#     viewers  = ["serviceAccount:nodes@acme.iam.gserviceaccount.com"]
#   }
#
# Then, on an instance or a template:
#
#   metadata = { startup-script = module.gpu_startup.startup_script }

terraform {
  required_version = ">= 1.5"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = ">= 6.0"
    }
  }
}

locals {
  script  = file("${var.role_dir}/startup.sh")
  objects = fileset(var.role_dir, "stage/*")
  parts   = split("/", trimsuffix(trimprefix(var.stage, "gs://"), "/"))
  folders = slice(local.parts, 1, length(local.parts))
  bucket  = var.create_bucket ? google_storage_bucket.this[0].name : local.parts[0]
}

resource "google_storage_bucket" "this" {
  count = var.create_bucket ? 1 : 0

  project                     = var.project
  name                        = local.parts[0]
  location                    = var.location
  labels                      = var.labels
  uniform_bucket_level_access = true
  force_destroy               = var.force_destroy

  lifecycle {
    precondition {
      condition     = var.location != null
      error_message = "Give a location for the new bucket, or set create_bucket = false."
    }
  }
}

# A member, unlike a binding, leaves the bucket's other viewers alone.
resource "google_storage_bucket_iam_member" "viewer" {
  count = length(var.viewers)

  bucket = local.bucket
  role   = "roles/storage.objectViewer"
  member = var.viewers[count.index]
}

resource "google_storage_bucket_object" "staged" {
  for_each = local.objects

  bucket = local.bucket
  name   = join("/", concat(local.folders, [basename(each.value)]))
  source = "${var.role_dir}/${each.value}"

  # Machines and templates that hold an older script still need its objects.
  deletion_policy = "ABANDON"
}
