"""What a training step runs, and what it changes."""
