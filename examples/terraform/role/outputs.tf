output "user_data_base64" {
  description = "For a launch template's `user_data`, or an instance's `user_data_base64`."
  value       = lookup(data.external.build.result, "user-data.base64", null)
}

output "startup_script" {
  description = "For GCE's `startup-script` metadata value."
  value       = lookup(data.external.build.result, "startup.sh", null)
}

output "parts" {
  description = "The MIME parts, for `cloudinit_config` or terraform-aws-eks's `cloudinit_pre_nodeadm`."
  value       = jsondecode(lookup(data.external.build.result, "user-data.parts", "null"))
}

output "staged" {
  description = "The base64 of each staged object, by its name below the role's `stage`."
  value = {
    for name, content in data.external.build.result :
    trimsuffix(basename(name), ".base64") => content
    if startswith(name, "stage/") && endswith(name, ".base64")
  }
}

output "outputs" {
  description = "Every output's text by its name, and its base64 by `<name>.base64`."
  value       = data.external.build.result
}
