"""Order-preserving submatrices (OPSMs), which this package calls biclusters.

discover.py and mine.py hold the public functions. Each reads its matrix with pipeline.py, searches
it (discovery/ or search/, on an executor from parallel/), writes the tables with store.py, and
returns the `Biclusters` of result.py. kernels/ has the compiled loops, and null/ the p-values.
"""
