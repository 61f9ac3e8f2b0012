"""The one place that sets Numba's options.

The cache, the libraries and ``_nrt`` use Numba's private names, as it has no public ones. For that
reason pyproject.toml allows only the Numba releases that the tests have passed with.
"""

import hashlib
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, Self

import llvmlite.binding as llvm
import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.serialize import dumps
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

from ordomics.progress import Progress

SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()

_FIRST_USE = "ordomics:first_use"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class _PackageCache(FunctionCache):
    """One file for each piece of machine code, whose name says all that the code depends on.

    Numba's own cache checks only a kernel's own file, and would keep stale helpers after an update.
    It also numbers its files, so a write that fails leaves its index pointing at older code.
    """

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Numba would first load its compiler and its allocator, for which kernels have no use."""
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


class _KernelLibrary(JITCodeLibrary):
    """A kernel's code, optimised once. Numba's three rounds take far longer, and they unroll
    loops, which slows the many that run only a few times."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization, tuning.loop_unrolling = True, False
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    """A helper's code. It is only ever inlined, so it is neither optimised nor assembled."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(copy(codegen), name)
        self._codegen.set_env = lambda *_: None

    def _optimize_final_module(self) -> None:
        """The kernel's library does that."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


_IDLE_PASSES = (InlineClosureLikes, NopythonRewrites)


class _KernelCompiler(Compiler):
    library_type = _KernelLibrary

    def __init__(self, typing_context: Any, target_context: Any, _: Any, *rest: Any) -> None:
        library = self.library_type(target_context.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing_context, target_context, library, *rest)

    def define_pipelines(self) -> list[Any]:
        """Kernels have no inner functions or array expressions, so those passes only take time."""
        [passes] = super().define_pipelines()
        passes.passes = [each for each in passes.passes if each[0] not in _IDLE_PASSES]
        passes.finalize()
        return [passes]


class _HelperCompiler(_KernelCompiler):
    library_type = _HelperLibrary


# Kernels get their memory from the caller. That lets reference counting go, which would
# otherwise cost more than the work in their inner loops.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS, pipeline_class=_KernelCompiler)(function)
    compiled._compile_for_args = event.trigger_event(_FIRST_USE)(compiled._compile_for_args)
    with suppress(RuntimeError):  # Numba found no folder to write to: each run compiles anew.
        compiled._cache = _PackageCache(function)
    return compiled


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a helper into the kernels that call it. Python cannot call it."""
    return numba.njit(
        **_OPTIONS, forceinline=True, no_cpython_wrapper=True, pipeline_class=_HelperCompiler
    )(function)


class _Listener(event.Listener):
    def __init__(self, on_start: Callable[[], None], on_end: Callable[[], None]) -> None:
        self._on_start, self._on_end = on_start, on_end

    def on_start(self, _: Any) -> None:
        self._on_start()

    def on_end(self, _: Any) -> None:
        self._on_end()


class Compilation:
    """A context in which kernels compile as they are needed. The user is told once if any does.

    Numba compiles on one core. So ``later``, a function that uses the kernels of a later stage, is
    then run in a second process, which leaves their code in the cache.
    """

    def __init__(self, progress: Progress, later: Callable[[], None] | None = None) -> None:
        self._progress, self._later = progress, later
        self.seconds = 0.0
        """The time in which kernels were compiled, or loaded from the cache."""
        self._helper: subprocess.Popen[bytes] | None = None
        self._has_compiled, self._n_waiting, self._lock = False, 0, threading.Lock()
        self._listeners = {
            "numba:compile": _Listener(self._announce, lambda: None),
            _FIRST_USE: _Listener(partial(self._time, 1), partial(self._time, -1)),
        }

    def __enter__(self) -> Self:
        for kind, listener in self._listeners.items():
            event.register(kind, listener)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        for name, listener in self._listeners.items():
            event.unregister(name, listener)
        if self._helper is not None:
            if error is not None:
                self._helper.kill()
            self._time(1)
            self._helper.wait()
            self._time(-1)

    def _announce(self) -> None:
        if self._has_compiled:
            return
        self._has_compiled = True
        self._progress.notice(
            "Compiling this kind of search for your processor. That takes some seconds, and is "
            "done once."
        )
        if self._later is not None:
            code = f"from {self._later.__module__} import {self._later.__name__} as run; run()"
            # Without it, the later kernels are compiled here when their turn comes.
            with suppress(OSError):
                quiet: dict[str, Any] = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
                self._helper = subprocess.Popen([sys.executable, "-P", "-c", code], **quiet)

    def _time(self, change: int) -> None:
        with self._lock:
            was_waiting, self._n_waiting = self._n_waiting > 0, self._n_waiting + change
            self.seconds += (was_waiting - (self._n_waiting > 0)) * time.perf_counter()
