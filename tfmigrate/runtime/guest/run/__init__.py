"""Watches one run of a command for `verify`, with its chance pinned."""
