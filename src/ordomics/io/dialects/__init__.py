"""The formats of delimited text. Each finds its table, and checks what the file declares."""
