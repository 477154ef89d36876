"""The release of tfmigrate."""

__version__ = "0.2.0"
