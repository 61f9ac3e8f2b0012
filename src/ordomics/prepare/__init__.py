"""What is done to a matrix between reading and mining."""
