"""Work units, and the executor that runs them on threads or a Dask cluster."""
