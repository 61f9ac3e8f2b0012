"""What the sample sheet says: typed columns, subjects, batches and survival."""
