"""Replicated experiments: which genes differ between groups, and in which order of the groups."""
