"""Let a kernel that has used workers end at once.

A kernel signals its children and waits for them. But the resource trackers that come with joblib's workers ignore that
signal, and wait for the kernel. Left alone, the two wait until Jupyter kills the kernel, after 2.5 seconds.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import psutil


def end_without_waiting_for_trackers(shell: Any) -> None:
    """Leave the trackers out of the children that this shell's kernel waits for. They end when it has."""
    if children := getattr(getattr(shell, "kernel", None), "_process_children", None):
        shell.kernel._process_children = partial(_all_but_trackers, children)


def _all_but_trackers(children: Callable[[], list[psutil.Process]]) -> list[psutil.Process]:
    return [child for child in children() if not _is_tracker(child)]


def _is_tracker(process: psutil.Process) -> bool:
    try:
        return "resource_tracker import main" in " ".join(process.cmdline())
    except psutil.Error:  # it has just ended
        return False
