"""`discover` for replicated experiments: orders of groups, with ties. discover.py leads it."""
