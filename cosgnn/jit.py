"""Numba's `njit` with a cache that processes share well.

Of several processes that need the same kernel, one compiles it and the others load it. A process
that finds all of its kernels cached never loads the rest of Numba's compiler. A cache that is
full, damaged or read-only costs only the time to compile.
"""

import pickle
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserWideCacheLocator
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from cosgnn.cache import building, content_hash, is_intact, spare_folder, write_checked
from cosgnn.metering import off_the_clock


def jit(signature: str | None = None, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """As `numba.njit(signature, cache=True, nogil=True, **options)`."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(function, nogil=True, no_cfunc_wrapper=True, **options)
        if not numba.config.DISABLE_JIT:
            _share_cache(dispatcher)
            if signature:
                dispatcher.compile(signature)
                dispatcher.disable_compile()
        return dispatcher

    return decorate


kernel = jit(error_model="numpy")
"""Compiles a function that Python calls. It releases the GIL, so threads run it in parallel."""

helper = numba.njit(
    error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True
)
"""Compiles a function that only kernels call."""


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call of one of LLVM's intrinsic functions."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


class _SpareLocator(UserWideCacheLocator):
    """For a read-only installation together with a read-only home."""

    def get_cache_path(self) -> str:
        return str(spare_folder() / "numba" / self.get_suitable_cache_subpath(self._py_file))


class _Implementation(CompileResultCacheImpl):
    _locator_classes = (*CompileResultCacheImpl._locator_classes, _SpareLocator)


class _Cache(FunctionCache):
    """A checked file for each signature.

    Numba's own files have no checksum. They also share an index, which after a failed write or
    without locks can point at other code.
    """

    _impl_class = _Implementation

    def holds(self, signature: Any, context: Any) -> bool:
        return self._read(signature, context.codegen()) is not None

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, and SciPy's BLAS. Machine code needs
        # only the allocator.
        rtsys.initialize(context)
        code = self._read(signature, context.codegen())
        return code and self._impl.rebuild(context, pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        if self._impl.check_cachable(result):
            path, stamp = self._entry(signature, result.codegen)
            with suppress(OSError):
                write_checked(path, stamp + dumps(self._impl.reduce(result)))

    def _read(self, signature: Any, codegen: Any) -> bytes | None:
        path, stamp = self._entry(signature, codegen)
        with suppress(OSError):
            if is_intact(path) and (content := path.read_bytes()).startswith(stamp):
                return content.removeprefix(stamp)
        return None

    def _entry(self, signature: Any, codegen: Any) -> tuple[Path, bytes]:
        """The file, and how it begins if it was compiled from today's source."""
        _, processor, code = self._index_key(signature, codegen)
        name = content_hash(numba.__version__, str(signature), str(processor))
        stamp = content_hash(str(code), str(self._cache_file._source_stamp))
        return Path(self.cache_path, f"{self._impl.filename_base}.{name}.nbc"), stamp.encode()


def _share_cache(dispatcher: Any) -> None:
    try:
        cache = dispatcher._cache = _Cache(dispatcher.py_func)
    except RuntimeError:  # No folder can be written, so each process compiles for itself.
        return
    load_or_compile = dispatcher.compile
    entry = Path(cache.cache_path, f"{dispatcher.__module__}.{dispatcher.__name__}")

    def compile_in_turn(signature: Any) -> Any:
        # Numba's lock comes first, or two threads could each hold one and wait for the other.
        with (
            global_compiler_lock,
            off_the_clock(),
            nullcontext() if cache.holds(signature, dispatcher.targetctx) else building(entry),
        ):
            return load_or_compile(signature)

    dispatcher.compile = compile_in_turn
