"""Spread independent pieces of work over this machine's cores, or over a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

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
    with parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=20):
        pool = Parallel(n_jobs=-1 if n_items >= WORTH_STARTING else 1, return_as="generator", max_nbytes=None)
    yield from pool(delayed(function)(item) for item in items)


def cluster_map(function: Callable[[Item], Result], items: Iterable[Item], address: str) -> Iterator[Result]:
    """Like `parallel_map`, on the workers of the Dask scheduler at `address`. A lost worker's items are done again."""
    try:
        from distributed import Client
    except ImportError:
        raise OSError("a scheduler needs Dask: run pip install 'dask[distributed]'") from None

    with Client(address, timeout=10) as client:
        pending: deque[Any] = deque()
        room = 16 * max(sum(client.nthreads().values()), 4)
        for item in items:
            pending.append(client.submit(function, item, pure=False))
            if len(pending) > room:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
