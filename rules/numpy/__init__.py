"""NumPy, whose version 2 comes with the current TensorFlow."""
