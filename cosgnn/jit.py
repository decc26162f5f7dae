"""Numba's `njit` with a cache that processes share well.

Of several processes that need the same kernel, one compiles it and the others load it. A process
that finds all of its kernels cached never loads the rest of Numba's compiler.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from cosgnn.cache import building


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


helper = numba.njit(
    error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True
)
"""Compiles a function that only kernels call."""


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call of one of LLVM's intrinsic functions."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


class _Cache(FunctionCache):
    def holds(self, signature: Any, context: Any) -> bool:
        return self._index_key(signature, context.codegen()) in self._cache_file._load_index()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, and SciPy's BLAS. Machine code needs
        # only the allocator.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _share_cache(dispatcher: Any) -> None:
    cache = dispatcher._cache = _Cache(dispatcher.py_func)
    load_or_compile = dispatcher.compile
    entry = Path(cache.cache_path, f"{dispatcher.__module__}.{dispatcher.__name__}")

    def compile_in_turn(signature: Any) -> Any:
        # Numba's lock comes first, or two threads could each hold one and wait for the other.
        with global_compiler_lock, ExitStack() as stack:
            if not cache.holds(signature, dispatcher.targetctx):
                with suppress(OSError):  # Without file locks, each process compiles for itself.
                    stack.enter_context(building(entry))
            return load_or_compile(signature)

    dispatcher.compile = compile_in_turn
