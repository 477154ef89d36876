"""Models of the libraries that analysed code calls: Python's own, NumPy, TensorFlow and Keras."""
