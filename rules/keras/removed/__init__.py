"""Symbols, attributes and arguments that moved, changed or went."""
