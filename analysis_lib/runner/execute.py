"""Run chapters through papermill, in this environment's own kernel."""

import itertools
import os
import time
from collections.abc import Mapping
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import nbformat
import papermill
from joblib import cpu_count
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from tqdm import tqdm

from analysis_lib.runner.book import Book

MAX_KERNELS = 4  # each holds up to 2 GB


class OwnKernel(AsyncKernelManager):
    """With no folders to search, `python3` can only mean the running interpreter."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)


def notes(notebook: nbformat.NotebookNode, name: str) -> list[Any]:
    """What the chapter noted under this name as it ran, in order."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    found = [output.get("metadata", {}).get("dwarfbook", {}) for output in outputs]
    return [note[name] for note in found if name in note]


def run_chapter(book: Book, chapter: str, parameters: Mapping[str, Any], folder: Path) -> list[str]:
    """Execute a chapter into `folder/CHAPTER.ipynb`, and return the example data that it had to do without.

    Raises
    ------
    ChildProcessError
        If the chapter fails, with the cell and the cause. The notebook keeps the traceback.
    """
    target = folder / f"{chapter}.ipynb"
    if target.exists() and "papermill" not in nbformat.read(target, 4).metadata:
        raise FileExistsError(f"{target} exists and is not the result of a run: choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    started = time.perf_counter()
    try:
        notebook = papermill.execute_notebook(
            *(str(path).replace("{", "{{").replace("}", "}}") for path in (book.chapters[chapter], target)),
            parameters={name: str(value) if isinstance(value, Path) else value for name, value in parameters.items()},
            kernel_name="python3",
            kernel_manager_class=OwnKernel,
            extra_arguments=["--log-level=CRITICAL", "--HistoryManager.hist_file=:memory:"],
            request_save_on_cell_execute=False,
            progress_bar={"desc": chapter, "leave": False, "disable": None},
        )
    except papermill.PapermillExecutionError as error:
        cause = " ".join(f"{error.ename}: {error.evalue}".split())
        raise ChildProcessError(f"chapter {chapter} failed in cell [{error.exec_count}] of {target}: {cause}") from None
    except DeadKernelError:
        raise ChildProcessError(f"chapter {chapter} failed: its kernel died, perhaps for lack of memory") from None
    tqdm.write(f"{chapter:<24}{time.perf_counter() - started:6.1f} s")
    return [group for groups in notes(notebook, "missing") for group in groups]


def run_chapters(book: Book, settings: Mapping[str, Mapping[str, Any]], out: Path) -> dict[str, list[str]]:
    """Execute chapters side by side into `out/notebooks` and `out/results/CHAPTER`, stopping at the first failure."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # the cores are already shared out between chapters
    failures: list[OSError] = []

    def run(chapter: str) -> list[str]:
        parameters = {"out": str(out / "results" / chapter), **settings[chapter]}
        try:
            return [] if failures else run_chapter(book, chapter, parameters, out / "notebooks")
        except OSError as error:
            failures.append(error)
            return []

    # Chapters of one part wait for each other's stages, so take the parts in turn.
    parts = [list(part) for _, part in itertools.groupby(settings, lambda chapter: book.chapters[chapter].parent)]
    order = [chapter for turn in itertools.zip_longest(*parts) for chapter in turn if chapter]
    with ThreadPool(min(cpu_count(), MAX_KERNELS)) as pool:
        missing = dict(zip(order, pool.map(run, order, chunksize=1), strict=True))
    if failures:
        raise failures[0]
    return {chapter: groups for chapter, groups in missing.items() if groups}
