# require_serial: one process sees all the files, so that it analyses the project and writes a generated module once.
- id: tfmigrate
  name: tfmigrate
  description: Report TensorFlow code that breaks on Keras 3 or in graph mode.
  entry: tfmigrate check --force-exclude
  language: python
  types_or: [python, jupyter]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"

- id: tfmigrate-fix
  name: tfmigrate fix
  description: Apply tfmigrate's safe fixes, and report what is left.
  entry: tfmigrate fix --write --force-exclude
  language: python
  types_or: [python, jupyter]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
