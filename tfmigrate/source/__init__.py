"""Read and safely write scripts and notebooks."""
