"""The release of tfmigrate."""

__version__ = "0.1.0"
