"""Gene sets, from Gene Ontology or a GMT file, and the test for their enrichment."""
