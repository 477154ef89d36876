"""Layers and their subclasses."""
