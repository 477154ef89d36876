"""Code that breaks on Keras 3."""
