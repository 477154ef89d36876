"""Models of the libraries that analysed code calls."""
