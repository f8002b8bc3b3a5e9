variable "role_dir" {
  description = "The folder that nodecfg has built for one role, such as \"out/gpu\"."
  type        = string
}

variable "stage" {
  description = "The `stage` of the role's target: \"gs://bucket\" or \"gs://bucket/prefix\"."
  type        = string

  validation {
    condition     = can(regex("^gs://[a-z0-9][a-z0-9._-]+[a-z0-9](/[A-Za-z0-9._-]+)*/?$", var.stage))
    error_message = "Write \"gs://bucket\" or \"gs://bucket/prefix\"."
  }
}

variable "create_bucket" {
  description = "Whether to create the bucket. With false, it must exist."
  type        = bool
  default     = true
}

variable "project" {
  description = "The project of a new bucket; the provider's if null."
  type        = string
  default     = null
}

variable "location" {
  description = "The location of a new bucket, such as the nodes' region."
  type        = string
  default     = null
}

variable "labels" {
  description = "The labels of a new bucket."
  type        = map(string)
  default     = {}
}

variable "force_destroy" {
  description = "Whether destroying a new bucket deletes its objects. This module never deletes them otherwise."
  type        = bool
  default     = false
}

variable "viewers" {
  description = "Who may read the objects, such as the nodes' service account. The bucket's other viewers stay."
  type        = list(string)
  default     = []

  validation {
    condition = alltrue([
      for viewer in var.viewers :
      can(regex("^(allUsers|allAuthenticatedUsers|(user|group|serviceAccount|domain|principal|principalSet):.+)$", viewer))
    ])
    error_message = "Write each viewer with its kind, as in \"serviceAccount:name@project.iam.gserviceaccount.com\"."
  }
}
