"""Searches for order-preserving submatrices, their kernels and their significance."""
