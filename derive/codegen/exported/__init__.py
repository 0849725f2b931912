"""Stand-alone modules for a whole layer, in NumPy, PyTorch and JAX."""
