variable "file" {
  description = "The source file. A relative path starts at Terraform's working folder."
  type        = string
}

variable "role" {
  description = "The role to build. It may be left out if the file has only one."
  type        = string
  default     = ""
  nullable    = false
}

variable "params" {
  description = "An object of the file's parameters, by name."
  type        = any
  default     = {}
  nullable    = false
}

variable "program" {
  description = "The nodecfg binary."
  type        = string
  default     = "nodecfg"
}
