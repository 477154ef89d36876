"""Building functional models."""
