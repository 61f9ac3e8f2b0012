"""Enrichment from end to end."""
