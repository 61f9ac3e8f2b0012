"""Files to and from labelled matrices, tables and result folders."""
