"""One module per rule; `tfmigrate.registry` discovers them."""
