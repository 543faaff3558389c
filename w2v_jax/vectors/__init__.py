"""Word vectors and their file formats. Nothing here imports JAX."""
