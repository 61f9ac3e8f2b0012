"""The report and figures of a clustering of samples."""
