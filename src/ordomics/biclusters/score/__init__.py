"""`score`: biclusters in the samples of another cohort."""
