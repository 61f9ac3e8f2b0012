"""Order-preserving biclusters, which the source papers call order-preserving submatrices (OPSMs).

exact/ has `mine` and `deep`, discover/ has `discover`, and score/ has `score`. A search reads its
matrix with pipeline.py, takes its p-values from null/, writes its tables with store.py, and returns
the `Biclusters` of result.py.
"""
