"""Reading matrices and the tables beside them. `read.py` is the way in."""
