- id: nodecfg-fmt
  name: nodecfg fmt
  description: Formats .nodecfg files.
  entry: nodecfg fmt
  language: rust
  files: \.nodecfg$

# A role also depends on the files that it imports and reads, so any commit checks every role.
- id: nodecfg-check
  name: nodecfg check
  description: Checks every role, as a build would.
  entry: nodecfg check
  language: rust
  pass_filenames: false
  always_run: true
