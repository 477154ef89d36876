"""What runs in the user's interpreter, from a copy that `host.payload` makes.

It keeps to Python 3.9, and imports TensorFlow, NumPy, the standard library and, relatively, what is copied with it.
"""
