"""The one place that sets Numba's options.

The cache and ``_nrt`` use Numba's private names, as it has no public way to do either. For that
reason pyproject.toml allows only the Numba releases that the tests have passed with.
"""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from ordomics.progress import Progress

SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class _PackageCache(FunctionCache):
    """One file for each piece of machine code, whose name says all that the code depends on.

    Numba's own cache checks only a kernel's own file, and would keep stale helpers after an update.
    It also numbers its files, so a write that fails leaves its index pointing at older code.
    """

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Numba would first import all that it can compile, which machine code has no use for."""
        rtsys.initialize(target_context)
        with suppress(OSError):
            content = self._path(signature, target_context.codegen()).read_bytes()
            checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if hashlib.sha256(code).digest() == checksum:
                return self._impl.rebuild(target_context, pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        code = dumps(self._impl.reduce(compiled))
        with suppress(OSError):  # The next run compiles again.
            self._impl.locator.ensure_cache_path()
            with self._cache_file._open_for_write(self._path(signature, compiled.codegen)) as file:
                file.write(hashlib.sha256(code).digest() + code)

    def _path(self, signature: Any, codegen: Any) -> Path:
        # Numba's key holds the argument types, the bytecode, and the processor with its features.
        key = SOURCE_DIGEST, numba.__version__, self._index_key(signature, codegen)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
        return Path(self.cache_path, f"{self._impl.filename_base}.{digest}.nbc")


# Kernels get their memory from the caller. That lets reference counting go, which would
# otherwise cost more than the work in their inner loops.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Numba found no folder to write to: each run compiles anew.
        compiled._cache = _PackageCache(function)
    return compiled


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper into the kernels that call it. Python cannot call it."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function)


class _CompilationNotice(event.Listener):
    def __init__(self, progress: Progress) -> None:
        self._progress, self._is_given = progress, False

    def on_start(self, _: Any) -> None:
        if not self._is_given:
            self._is_given = True
            self._progress.notice(
                "Compiling the search for this processor. That takes under a minute, and is "
                "done once."
            )

    def on_end(self, _: Any) -> None:
        """Numba asks for this method too."""


def announce_compiling(progress: Progress) -> AbstractContextManager[Any]:
    """Within this context, the user is told once if anything has to be compiled."""
    return event.install_listener("numba:compile", _CompilationNotice(progress))
