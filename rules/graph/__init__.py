"""Code that breaks once it is traced."""
