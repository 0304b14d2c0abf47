"""How the inner loops are compiled: once, kept on disk, and with no wrapper for calls from C, which nothing makes.

The first run waits for the compiler. In a kernel, a plain loop compiles much faster than an expression on arrays.

Results must not depend on which kernel was compiled first. So `fastmath` is always stated, or numba would copy it from
a kernel's first caller. And a kernel that has it writes x * x, because all kernels share one compiled x**2.
"""

from collections.abc import Callable
from functools import partial

from numba import njit

kernel: Callable = partial(njit, cache=True, nogil=True, fastmath=False, error_model="numpy", no_cfunc_wrapper=True)
