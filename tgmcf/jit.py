"""Decorators that compile the hot loops with numba and cache them on disk."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache  # Private API: pyproject.toml bounds numba's version.

from tgmcf.source_files import list_tracking_sources

CACHE_KEY = f"{zlib.crc32(b''.join(path.read_bytes() for path in list_tracking_sources())):08x}"
"""Changes with any byte of the tracking code. Results record a different, coarser digest."""

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},  # Reordering lets LLVM vectorize sums.
    "no_cfunc_wrapper": True,
}


class _OptionalCache(FunctionCache):
    """A cache whose write errors, such as a full disk, only cause recompilation."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Two processes that compile different signatures at once may write the same data file.
        loaded = super().load_overload(sig, target_context)
        return loaded if loaded and loaded.signature.args == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    # numba invalidates a function when its file changes, but not when a callee's file does.
    # Cache files are named after `__qualname__`, so that includes the key of all files.
    function.__qualname__ = f"{function.__name__}_{CACHE_KEY}"
    dispatcher: Any = numba.njit(**_OPTIONS, **options)(function)
    dispatcher.__qualname__ = function.__name__
    with suppress(RuntimeError):  # No cache directory is writable.
        dispatcher._cache = _OptionalCache(function)
    return cast(Function, dispatcher)


def jit[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a short function. It holds the GIL, since reacquiring it costs more than the call."""
    return _compile(function)


def jit_nogil[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a long function that releases the GIL."""
    return _compile(function, nogil=True)


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function into its only caller, so that LLVM optimizes it once."""
    return _compile(function, inline="always")
