"""How the inner loops are compiled: once, kept on disk, and with no wrapper for calls from C, which nothing makes.

The first run waits for the compiler. In a kernel, a plain loop compiles much faster than an expression on arrays.

Results must not depend on which kernel was compiled first. So `fastmath` is always stated, or numba would copy it from
a kernel's first caller. And a kernel that has it writes x * x, because all kernels share one compiled x**2.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable | None = None, **options: Any) -> Any:
    """Compile a function when it is first called. `options` are numba's."""
    if function is None:
        return partial(kernel, **options)
    compiled: Any = njit(function, **(OPTIONS | options))
    compiled._cache = _Cache(function)
    return compiled


class _Cache(FunctionCache):
    """A kernel holds copies of the kernels that it calls, but numba's cache notices an edit only to its own file."""

    def __init__(self, function: Callable) -> None:
        super().__init__(function)
        self._stamps = tuple(sorted(map(_stamp_at_import, {__file__, *_files_of(function)})))

    def _index_key(self, *arguments: Any) -> tuple:
        return super()._index_key(*arguments), self._stamps


def _files_of(function: Callable) -> set[str]:
    """The file of this function, and those of the kernels that its file imports, and so on."""
    files = {function.__code__.co_filename}
    for value in function.__globals__.values():
        if is_jitted(value) and value.__module__ != function.__module__:
            files |= _files_of(value.py_func)
    return files


@cache
def _stamp_at_import(file: str) -> tuple[float, int]:
    status = Path(file).stat()
    return status.st_mtime, status.st_size
