"""What the analysis knows: values, state and facts, and the operations on them that run no code."""
