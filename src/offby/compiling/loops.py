"""Compile a loop for one signature. Importing this loads Numba."""

import hashlib
import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.caching import FunctionCache

Loop = Callable[..., Any]

# Numba notices changes only to a loop's own file, so these go into each cached loop's name.
# The loader reads them from a zip too, which is how Spark ships a package.
_SOURCES = b"".join(
    pkgutil.get_data("offby", path) or b""
    for path in ("metrics/terms.py", "blocks.py", "engine/sums/loops.py", "compiling/addresses.py")
)
INLINE: Any = {"forceinline": True, "error_model": "numpy"}


def compile_loop(
    function: Loop, arguments: tuple[Any, ...], variant: str = "", **options: Any
) -> Loop:
    """Compile for one signature."""
    return _compile(
        partial(numba.njit, arguments, nogil=True, **options), function, f"{variant}{arguments}"
    )


def compile_callback(function: Loop, arguments: int, variant: str) -> Any:
    """Compile a function of whole numbers, which loops call by its `address`."""
    return _compile(partial(numba.cfunc, types.void(*[types.intp] * arguments)), function, variant)


def _compile(compiler: Loop, function: Loop, variant: str) -> Loop:
    """Through the disk cache, where there is a usable one."""
    digest = hashlib.sha256(_SOURCES + variant.encode()).hexdigest()[:16]
    function.__qualname__ = f"{function.__name__}_{digest}"
    try:
        return _compile_cached(compiler, function)
    except Exception:  # no writable directory, or a full disk
        loop: Loop = compiler(error_model="numpy")(function)
        return loop


def _compile_cached(compiler: Loop, function: Loop) -> Loop:
    compile_function: Callable[[Loop], Loop] = compiler(cache=True, error_model="numpy")
    try:
        return compile_function(function)
    except Exception:  # Numba never replaces a cache file that it cannot unpickle
        FunctionCache(function).flush()
        return compile_function(function)


def readonly_array(dtype: Any, dimensions: int = 1, contiguous: bool = True) -> Any:
    """An array type that takes both read-only and writable arrays."""
    element = numba.from_dtype(np.dtype(dtype))
    return types.Array(element, dimensions, "C" if contiguous else "A", readonly=True)
