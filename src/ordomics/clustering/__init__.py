"""Groups samples on a self-organising map, without labels."""
