"""The data that a model is given."""
