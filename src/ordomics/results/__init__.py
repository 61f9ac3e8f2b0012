"""Result folders, and the records that their tables hold."""
