"""Who runs a search's work units, and the record of those that are done."""
