"""Exact, fast mining of order-preserving biclusters."""
