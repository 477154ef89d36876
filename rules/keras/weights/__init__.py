"""The variables of layers."""
