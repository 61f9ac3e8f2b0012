"""The version, kept apart so that any layer may import it."""

import functools
import hashlib
from pathlib import Path

__version__ = "0.2.0"


@functools.cache
def source_digest() -> str:
    """A digest of the package's code, which tells apart two commits of one version."""
    home, digest = Path(__file__).parent, hashlib.sha256()
    for name in sorted(path.relative_to(home).as_posix() for path in home.rglob("*.py")):
        # Git may have changed the ends of lines on Windows.
        digest.update(name.encode() + (home / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
