"""Order-preserving biclusters, sample classification and colorimetric sensor arrays."""

import lazy_loader

# The names are listed in __init__.pyi. Each loads on first use, so that a command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
