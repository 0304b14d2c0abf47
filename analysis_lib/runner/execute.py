"""Run chapters through papermill, in this environment's own kernel."""

import base64
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.pool import ThreadPool
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import papermill
from joblib import cpu_count
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from tqdm import tqdm

from analysis_lib.runner.book import Book, figure_file, without_exercises
from analysis_lib.runner.chapter import Chapter
from analysis_lib.runner.kernels import kernel_manager
from analysis_lib.runner.markup import notes_in
from analysis_lib.runner.nursery import Nursery

MAX_KERNELS = 4  # each holds up to 2 GB
KERNEL_OPTIONS = ["--log-level=CRITICAL", "--HistoryManager.hist_file=:memory:", "--InteractiveShell.cache_size=0"]
PDF_OPTIONS = ["--InlineBackend.figure_formats=png", "--InlineBackend.figure_formats=pdf"]


def require_room(book: Book, name: str, parameters: Mapping[str, Any], folder: Path) -> Chapter:
    """The chapter, once it is known that its run would replace nobody else's file."""
    chapter = Chapter(name, dict(parameters))
    chapter.require_room(book.writes(name))
    chapter.outputs(folder).require_ours(f"{name}.ipynb")
    return chapter


def _execute(notebook: NotebookNode, chapter: Chapter, manager: type, pdf: bool) -> NotebookNode:
    """The notebook with its outputs, up to the cell that failed if one did."""
    values = {name: str(value) if isinstance(value, Path) else value for name, value in chapter.parameters.items()}
    with TemporaryDirectory() as scratch:
        executed = Path(scratch) / "executed.ipynb"
        with suppress(papermill.PapermillExecutionError):
            papermill.execute_notebook(
                notebook,
                str(executed),
                parameters=values,
                kernel_name="python3",
                kernel_manager_class=manager,
                extra_arguments=KERNEL_OPTIONS + PDF_OPTIONS if pdf else KERNEL_OPTIONS,
                request_save_on_cell_execute=False,
                progress_bar={"desc": chapter.name, "leave": False, "disable": None},
            )
        return nbformat.read(executed, 4)


def _failure(notebook: NotebookNode) -> tuple[int, str] | None:
    """The number of the cell that failed, and the cause."""
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if output.output_type == "error" and not notes_in(notebook, "ended"):
                return cell.execution_count, " ".join(f"{output.ename}: {output.evalue}".split())
    return None


def _take_figures(notebook: NotebookNode) -> dict[str, bytes]:
    """Take the PDF of each figure out of the notebook, and return those that have names."""
    figures = {}
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            pdf = output.get("data", {}).pop("application/pdf", None)
            if pdf and (name := figure_file(cell)):
                figures[name] = base64.b64decode(pdf)
    return figures


def run_chapter(
    book: Book,
    name: str,
    parameters: Mapping[str, Any],
    folder: Path,
    nursery: Nursery | None = None,
    *,
    pdf: bool = True,
    cores: int | None = None,
) -> NotebookNode:
    """Execute a chapter into `folder/CHAPTER.ipynb`, and return the notebook.

    With `pdf`, its figures are saved beside its tables, which doubles the time that they take.

    Raises
    ------
    ChildProcessError
        If the chapter fails, with the cell and the cause. `CHAPTER.failed.ipynb` keeps the traceback.
    """
    chapter, started = require_room(book, name, parameters, folder), time.perf_counter()
    notebook = nbformat.read(book.chapters[name], 4)
    if chapter.inputs:
        notebook.cells = without_exercises(notebook.cells)
    try:
        notebook = _execute(notebook, chapter, kernel_manager(nursery, cores), pdf)
    except DeadKernelError:
        raise ChildProcessError(f"chapter {name} failed: its kernel died, perhaps for lack of memory") from None
    for line in notes_in(notebook, "kept"):
        tqdm.write(line)
    figures, outputs = _take_figures(notebook), chapter.outputs(folder, tqdm.write)
    if failure := _failure(notebook):
        with suppress(OSError), outputs.writing(f"{name}.failed.ipynb") as path:  # the cause may be a full disk
            nbformat.write(notebook, path)
        raise ChildProcessError(
            f"chapter {name} failed in cell [{failure[0]}] of {folder / name}.failed.ipynb: {failure[1]}"
        )
    for file, content in figures.items():
        with chapter.outputs(chapter.out, tqdm.write).writing(file) as path:
            path.write_bytes(content)
    with outputs.writing(f"{name}.ipynb") as path:
        nbformat.write(notebook, path)
    tqdm.write(f"{name:<24}{time.perf_counter() - started:6.1f} s")
    return notebook


def missing_data(notebook: NotebookNode) -> list[str]:
    """The example data that a chapter had to do without."""
    return [group for groups in notes_in(notebook, "missing") for group in groups]


def run_chapters(
    book: Book,
    settings: Mapping[str, Mapping[str, Any]],
    out: Path,
    nursery: Nursery | None = None,
    finished: Callable[[str], object] = lambda chapter: None,
) -> dict[str, list[str]]:
    """Execute chapters side by side into `out/notebooks` and `out/results/CHAPTER`, stopping at the first failure.

    `finished` is told of each as it ends. Returns the example data that each had to do without.
    """
    settings = {name: {"out": str(out / "results" / name), **parameters} for name, parameters in settings.items()}
    for name, parameters in settings.items():
        require_room(book, name, parameters, out / "notebooks")
    lanes = min(cpu_count(), MAX_KERNELS)
    cores = max(cpu_count() - 1, 1)  # a chapter's workers leave a core for the other chapters
    waiting, running = list(settings), set[str]()
    ended: SimpleQueue[str] = SimpleQueue()

    def run(name: str) -> list[str]:
        try:
            notebook = run_chapter(book, name, settings[name], out / "notebooks", nursery, pdf=False, cores=cores)
            return missing_data(notebook)
        finally:
            ended.put(name)

    def rivals(name: str) -> int:
        """Chapters of one part wait for each other's stages, so it is best to run few of them at once."""
        return sum(book.chapters[other].parent == book.chapters[name].parent for other in running)

    results = {}
    with ThreadPool(lanes + 1) as pool:
        while waiting or running:
            starts_early = len(waiting) == 1 and lanes > 1  # or the last chapter would leave the other cores idle
            if waiting and len(running) < lanes + starts_early:
                waiting.remove(name := min(waiting, key=rivals))
                running.add(name)
                results[name] = pool.apply_async(run, [name])
                continue
            running.remove(name := ended.get())
            results[name].wait()
            if results[name].successful():
                finished(name)
            else:
                waiting.clear()
    missing = {name: results[name].get() for name in settings if name in results}  # which raises any failure
    return {name: groups for name, groups in missing.items() if groups}
