"""Numba kernels. They take and return arrays and know nothing of PostgreSQL."""
