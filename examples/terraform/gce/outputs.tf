output "startup_script" {
  description = "The value for the metadata key startup-script."
  value       = local.script

  # So that no machine boots before it can fetch its steps.
  depends_on = [google_storage_bucket_object.staged, google_storage_bucket_iam_member.viewer]

  precondition {
    condition     = length(local.objects) == 0 || alltrue([for part in local.parts : strcontains(local.script, part)])
    error_message = "The role was built with another stage than ${var.stage}."
  }
}

output "bucket" {
  description = "The bucket's name."
  value       = local.bucket
}
