"""Code and libraries that stay on Keras 2, through the tf_keras package."""
