"""Compiled kernels, and the work units that share a search out. The engine knows no biology."""
