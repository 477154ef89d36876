"""The three steps of `convert`: read on Keras 2, build on Keras 3, and check in a fresh process."""
