"""One process imports what the chapters need, and each of their kernels is then a fork of it.

A new kernel spends three seconds on imports, and a fork none. Only Linux can safely fork once NumPy is loaded.
"""

import atexit
import gc
import json
import os
import re
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from analysis_lib import LIBRARY
from analysis_lib.runner import tune_process
from analysis_lib.runner.book import Book

# Importing these starts no thread, and depends on nothing that a cell could have done before.
SAFE = "analysis_lib|astropy|astropy_healpix|emcee|matplotlib|numpy|photutils|scipy|seaborn"
ALWAYS = [
    "ipykernel.kernelapp",
    "ipykernel.debugger",
    "analysis_lib.runner.chapter",
    "analysis_lib.runner.figures",
    "analysis_lib.plots.style",
]


class Nursery:
    """The runner's end of that process, which lasts until its input is closed."""

    def __init__(self, process: subprocess.Popen) -> None:
        self._requests, self._replies = process.stdin, process.stdout
        self._one_at_a_time = threading.Lock()

    def fork(self, arguments: list[str], environment: dict[str, str]) -> int:
        """Start a kernel with these command-line arguments, and return its process ID."""
        assert self._requests and self._replies
        with self._one_at_a_time:
            print(json.dumps([arguments, environment]), file=self._requests, flush=True)
            reply = self._replies.readline()
        if not reply:
            raise ChildProcessError("no kernel could be started, perhaps for lack of memory")
        return int(reply)


@contextmanager
def nursery_for(book: Book, chapters: Iterable[str]) -> Iterator[Nursery | None]:
    """A nursery that starts at once on the imports of these chapters, or None where only a new kernel will do."""
    tune_process()
    has_own_library = Path("analysis_lib").is_dir() and not LIBRARY.samefile("analysis_lib")
    if sys.platform != "linux" or has_own_library:
        yield None
        return
    code = "\n".join(cell["source"] for chapter in chapters for cell in book.cells(chapter))
    modules = dict.fromkeys(re.findall(rf"(?m)^(?:from|import) ((?:{SAFE})\b[\w.]*)", code))
    command = [sys.executable, "-P", "-m", __name__, *ALWAYS, *modules]
    options: dict = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **options) as process:
        try:
            yield Nursery(process)
        finally:
            process.kill()


def _become_kernel(arguments: list[str], environment: dict[str, str]) -> None:
    from ipykernel.kernelapp import launch_new_instance

    os.setsid()  # so that a signal reaches the kernel's workers, and no other kernel
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.environ.update(environment)
    sys.path.append("")  # as in any kernel, a cell can import from the current folder
    gc.enable()
    launch_new_instance([*arguments, f"--IPKernelApp.parent_handle={os.getppid()}"])  # it ends if the nursery does


def preload(modules: list[str]) -> None:
    """Import these modules, and leave this process with one thread, so that it is safe to fork."""
    tune_process()
    os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")  # or pyarrow would start one
    warnings.filterwarnings("ignore", "IProgress not found")  # tqdm takes this process for a notebook
    sys.modules["debugpy"] = None  # type: ignore[assignment]  # these kernels need no debugger
    gc.disable()
    for module in modules:
        with suppress(Exception):  # the cell that imports it will say what is wrong
            import_module(module)
    gc.freeze()


def _serve(modules: list[str]) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what an import prints is no reply
    atexit.register(os._exit, 0)  # it runs last, and spares each kernel the slow freeing of its modules
    preload(modules)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # a kernel that has ended is cleared away
    for request in sys.stdin:
        if child := os.fork():
            print(child, file=replies, flush=True)
        else:
            replies.close()
            return _become_kernel(*json.loads(request))


if __name__ == "__main__":
    _serve(sys.argv[1:])
