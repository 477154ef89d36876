"""One module per rule; `tfmigrate.lint.registry` discovers them."""
