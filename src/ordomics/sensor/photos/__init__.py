"""From photos of an array or a plate to the colours of its spots, and their changes."""
