"""Modules that fixes copy into the user's project. tfmigrate itself never imports them."""
