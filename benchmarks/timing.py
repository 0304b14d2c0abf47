"""What a benchmark reports, and the one way in which it is timed."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")


class Comparison(NamedTuple):
    """The same work done by us and by a peer. Seconds are per unit of work, so that their ratio is the speed-up."""

    work: str
    peer: str
    seconds: float
    peer_seconds: float
    target: float
    accuracy: str
    peer_accuracy: str


class Feature(NamedTuple):
    """One feature at one size. `floor` does only what no method could avoid, such as reading each pixel once."""

    name: str
    size: int
    unit: str
    run: Callable[[], object]
    floor: Callable[[], object] | None = None


def seconds(run: Callable[[], object], *, repeats: int = 5, warm_up: bool = True) -> float:
    """The median wall time of `run`."""
    if warm_up:
        run()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
