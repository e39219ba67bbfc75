"""PATCHY-SAN's receptive fields, in Numba kernels that release the GIL."""
