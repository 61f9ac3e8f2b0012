"""Mining from end to end: read a matrix, search it, and store and show the result."""
