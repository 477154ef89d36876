"""Optimizers, metrics, callbacks and `fit`."""
