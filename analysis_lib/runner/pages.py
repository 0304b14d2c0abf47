"""A Sphinx extension that turns executed chapters into pages. `_config.yml` loads it for every build."""

import glob
import sys
from pathlib import Path
from typing import Any

import nbformat
from joblib import cpu_count
from sphinx.application import Sphinx
from sphinx.errors import SphinxError

from analysis_lib.runner.book import Book
from analysis_lib.runner.download import as_download, name_pages
from analysis_lib.runner.nursery import nursery_for
from analysis_lib.runner.views import as_page

TABLE_MARKER = "<!-- parameter table -->"
FINISHED: set[str] = set()  # the chapters whose executed notebooks can be read


def parameter_table(book: Book) -> str:
    """Every parameter of the book once, in MyST, with the chapters that have it."""
    rows: dict[str, list[str]] = {}
    declarations = {}
    for chapter in book.chapters:
        for name, parameter in book.parameters(chapter).items():
            declarations[name] = parameter
            rows.setdefault(name, []).append(chapter)
    lines = ["| Parameter | Meaning, and the chapters that have it |", "|---|---|"]
    for name, chapters in rows.items():
        parameter = declarations[name]
        links = ", ".join(
            f"[{chapter}](/{book.chapters[chapter].relative_to(book.root).as_posix()})" for chapter in chapters
        )
        where = "every chapter" if len(chapters) == len(book.chapters) else links
        meaning = parameter.meaning.replace("|", r"\|").replace("*", r"\*")
        kind = f"Type `{parameter.type_name}`, default `{parameter.default}`"
        lines.append(f"| `{name}` | {meaning}. {kind}.<br>In {where} |")
    return "\n".join(lines)


def _execute(app: Sphinx) -> None:
    """Under a plain `jupyter-book build`, nothing else runs the chapters."""
    if app.config.dwarfbook_notebooks:
        return
    from analysis_lib.runner.execute import run_chapters

    book, out = Book(Path(app.srcdir)), Path(app.outdir).parent
    try:
        with nursery_for(book, book.chapters) as nursery:
            run_chapters(book, book.settings(list(book.chapters), {}), out, nursery, FINISHED.add)
    except OSError as error:
        raise SphinxError(str(error)) from None
    app.config.dwarfbook_notebooks = str(out / "notebooks")


def _leave_out_results(app: Sphinx) -> None:
    """The executed notebooks are no pages, even if they are being written inside the book's folder."""
    notebooks = Path(app.config.dwarfbook_notebooks).resolve()
    if notebooks.is_relative_to(app.srcdir):
        app.config.exclude_patterns.append(glob.escape(notebooks.relative_to(app.srcdir).as_posix()))


def _chapters_last(app: Sphinx, env: object, docnames: list[str]) -> None:
    """Read the other pages while the chapters run, and then each part's chapters in their order."""
    chapters = list(_book(app).chapters)
    pages = [Path(docname) for docname in docnames if Path(docname).name in chapters]
    pages.sort(key=lambda page: (page.parent, chapters.index(page.name)))
    last = [page.as_posix() for page in pages]
    docnames[:] = [docname for docname in docnames if docname not in last] + last


def _wait_for(chapter: str) -> None:
    """The `dwarfbook` command names each chapter on our input, as it finishes."""
    while chapter not in FINISHED:
        line = sys.stdin.buffer.readline()
        if not line:
            sys.exit(1)  # the command was killed
        FINISHED.add(line.decode().strip())


def _write_on_all_cores(app: Sphinx, env: object) -> None:
    """Pages are read in turn, as their chapters finish. Then the cores are free."""
    if sys.platform == "linux" and not app.config.dwarfbook_rerun:
        app.parallel = cpu_count()


def _book(app: Sphinx) -> Book:
    return Book(Path(app.config.dwarfbook_rerun or app.srcdir))


def _executed(app: Sphinx, file: str) -> nbformat.NotebookNode:
    return nbformat.read(Path(app.config.dwarfbook_notebooks) / file, 4)


def _write_downloads(app: Sphinx, error: Exception | None) -> None:
    """Put notebooks that read well in any Jupyter in the place of the sources that Sphinx offers."""
    for path in [] if error else Path(app.outdir).glob("_sources/**/*.ipynb"):
        nbformat.write(as_download(_executed(app, path.name), _book(app), path.stem), path)


def _substitute(app: Sphinx, docname: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(docname))
    if path.suffix == ".ipynb":
        _wait_for(path.stem)
        page = as_page(_executed(app, path.name), rerun=bool(app.config.dwarfbook_rerun))
        if app.config.dwarfbook_rerun:  # the other chapters are not there to link to
            for cell in page.cells:
                cell.source = name_pages(cell.source, _book(app), path.stem)
        source[0] = nbformat.writes(page)
    elif TABLE_MARKER in source[0]:
        source[0] = source[0].replace(TABLE_MARKER, parameter_table(_book(app)))


def _without_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object) -> None:
    """Jupyter Book adds Thebe's scripts twice, which is an error in the browser. A static site has no use for them."""
    scripts = context.get("script_files", [])
    scripts[:] = [script for script in scripts if "thebe" not in f"{script.filename} {script.attributes}"]


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the extension."""
    app.add_config_value("dwarfbook_notebooks", "", "env")
    app.add_config_value("dwarfbook_rerun", "", "env")  # for the page of one chapter, the folder of its book
    app.connect("builder-inited", _execute)
    app.connect("builder-inited", _leave_out_results)
    app.connect("env-before-read-docs", _chapters_last)
    app.connect("env-updated", _write_on_all_cores)
    app.connect("env-get-outdated", lambda app, env, *changes: list(env.all_docs))  # each run has new outputs
    app.connect("source-read", _substitute)
    app.connect("html-page-context", _without_thebe)
    app.connect("build-finished", _write_downloads)
    return {"parallel_read_safe": True}
