"""Share work between a few threads. They start at once, but gain only while NumPy or a kernel is at work."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from joblib import cpu_count

Item = TypeVar("Item")
Result = TypeVar("Result")
MAX_THREADS = 3  # more would only wait for Python's lock


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function(item)` for each item, in order. `LOKY_MAX_CPU_COUNT` limits the threads."""
    with ThreadPoolExecutor(min(cpu_count(), MAX_THREADS)) as pool:
        return list(pool.map(function, items))


def in_blocks(function: Callable[[slice], np.ndarray], n: int, size: int = 200_000) -> np.ndarray:
    """`function(rows)` for `n` rows, joined from blocks of `size`, so that its working arrays stay small."""
    if n <= size:
        return function(slice(None))
    return np.concatenate(thread_map(function, [slice(start, start + size) for start in range(0, n, size)]))
