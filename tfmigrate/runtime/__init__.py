"""`verify` and `trace`: the only commands that run TensorFlow, always in another process."""
