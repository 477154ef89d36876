"""Start the user's interpreter, and read what comes back."""
