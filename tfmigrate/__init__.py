"""Find and fix TensorFlow code that breaks on Keras 3 or in graph mode."""
