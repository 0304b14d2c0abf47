"""Running chapters: their parameters, papermill, the site and the command line.

Slow packages are imported where they are used, so that `dwarfbook --help` and `dwarfbook params` answer at once.
"""

import gc
import os
import sys
from typing import Any

__all__ = ["start_chapter"]


def tune_process() -> None:
    """Make this process, and those that it starts, run a little faster. It is best done before NumPy is imported."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # our matrices are small, and the cores go to chapters and workers
    gc.set_threshold(100_000)  # imports, numba and Sphinx make many objects, and little garbage
    # Where JupyterLab has brought this package, nbformat would spend a second on a grammar that notebooks never use.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


def __getattr__(name: str) -> Any:
    if name != "start_chapter":
        raise AttributeError(name)
    tune_process()  # a chapter is starting
    from analysis_lib.runner.chapter import start_chapter

    return start_chapter
