"""Repairs that several groups of rules use."""
