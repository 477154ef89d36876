"""TensorFlow Addons."""
