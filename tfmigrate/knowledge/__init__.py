"""What TensorFlow and Keras symbols accept, return and trace, as data."""
