"""The one place that sets Numba's options.

The cache and ``_nrt`` use Numba's private names, as it has no public way to do either. For that
reason pyproject.toml allows only the Numba releases that the tests have passed with.
"""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from ordomics.progress import Progress

SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()


class _PackageCache(FunctionCache):
    """Numba checks only a kernel's own file, and would keep stale helpers after an update."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), SOURCE_DIGEST)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Numba would first import all that it can compile, which machine code has no use for."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)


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
