"""Callbacks, and the logs that they read."""
