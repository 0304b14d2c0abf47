"""Spread independent pieces of work over this machine's cores."""

import gc
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config

Item = TypeVar("Item")
Result = TypeVar("Result")
WORTH_STARTING = 40  # items; fewer are done before a new process has imported the library


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], *, n_items: int = WORTH_STARTING
) -> Iterator[Result]:
    """Yield `function(item)` in order, from one process per core (`LOKY_MAX_CPU_COUNT` sets fewer).

    Only a few items are under way at a time, so memory does not grow with their number.
    """
    seldom = {"initializer": gc.set_threshold, "initargs": (100_000,)}  # numba makes many objects, and little garbage
    with parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=20, **seldom):
        pool = Parallel(n_jobs=-1 if n_items >= WORTH_STARTING else 1, return_as="generator", max_nbytes=None)
    yield from pool(delayed(function)(item) for item in items)
