"""Clustering of samples from end to end."""
