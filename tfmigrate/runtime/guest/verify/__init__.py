"""Measure a model on one side, and compare it on the other."""
