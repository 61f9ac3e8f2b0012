"""The heuristic search of ``discover``, built on the exact searches' kernels."""
