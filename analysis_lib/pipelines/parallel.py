"""Spread independent pieces of work over this machine's cores."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

Item = TypeVar("Item")
Result = TypeVar("Result")
WORTH_STARTING = 40  # items; fewer are done before a new process has imported the library
MAX_THREADS = 3  # more would only wait for Python's lock


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], *, n_items: int = WORTH_STARTING
) -> Iterator[Result]:
    """Yield `function(item)` in order, from one process per core (`LOKY_MAX_CPU_COUNT` sets fewer).

    Only a few items are under way at a time, so memory does not grow with their number.
    """
    with parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=20):
        pool = Parallel(n_jobs=-1 if n_items >= WORTH_STARTING else 1, return_as="generator", max_nbytes=None)
    yield from pool(delayed(function)(item) for item in items)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function(item)` in order, from a few threads. They start at once, but gain only while NumPy is at work."""
    with ThreadPoolExecutor(min(cpu_count(), MAX_THREADS)) as pool:
        return list(pool.map(function, items))
