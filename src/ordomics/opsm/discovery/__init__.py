"""The search of `discover`, from seeds to distinct, significant modules. search.py leads it."""
