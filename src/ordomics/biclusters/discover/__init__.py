"""`discover`, from seeds to distinct, significant modules. search.py leads the search."""
