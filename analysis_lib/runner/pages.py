"""A Sphinx extension that turns executed chapters into pages. `_config.yml` loads it for every build."""

from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx
from sphinx.errors import SphinxError

from analysis_lib.runner.book import Book, has_tag
from analysis_lib.runner.chapter import CONDITION, applies
from analysis_lib.runner.execute import notes, run_chapters

TABLE_MARKER = "<!-- parameter table -->"


def as_page(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Drop what a reader should not see: cells that did not apply, local paths and notes for the runner."""
    conditions = (notes(notebook, "conditions") or [{}])[-1]
    cells = [
        cell for cell in notebook.cells if applies(cell.source, conditions) and not has_tag(cell, "injected-parameters")
    ]
    for cell in cells:
        if CONDITION.match(cell.source) or cell.source.startswith("# fmt:"):
            cell.source = cell.source.partition("\n")[2]
        if cell.cell_type == "code":
            outputs = cell.outputs
            cell.outputs = [out for out in outputs if not out.get("metadata", {}).get("dwarfbook", {}).get("hidden")]
    notebook.metadata.pop("papermill", None)
    notebook.cells = cells
    return notebook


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
    """Under a plain `jupyter-book build`, nothing has run the chapters yet."""
    if not app.config.dwarfbook_notebooks:
        book, out = Book(Path(app.srcdir)), Path(app.outdir).parent
        try:
            run_chapters(book, book.settings(list(book.chapters), {}), out)
        except OSError as error:
            raise SphinxError(str(error)) from None
        app.config.dwarfbook_notebooks = str(out / "notebooks")


def _substitute(app: Sphinx, docname: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(docname))
    if path.suffix == ".ipynb":
        source[0] = nbformat.writes(as_page(nbformat.read(Path(app.config.dwarfbook_notebooks) / path.name, 4)))
    elif TABLE_MARKER in source[0]:
        source[0] = source[0].replace(TABLE_MARKER, parameter_table(Book(Path(app.srcdir))))


def _without_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object) -> None:
    """Jupyter Book adds Thebe's scripts twice, which is an error in the browser. A static site has no use for them."""
    scripts = context.get("script_files", [])
    scripts[:] = [script for script in scripts if "thebe" not in f"{script.filename} {script.attributes}"]


def setup(app: Sphinx) -> dict[str, Any]:
    """Register the extension."""
    app.add_config_value("dwarfbook_notebooks", "", "env")
    app.connect("builder-inited", _execute)
    app.connect("env-get-outdated", lambda app, env, *changes: list(env.all_docs))  # each run has new outputs
    app.connect("source-read", _substitute)
    app.connect("html-page-context", _without_thebe)
    return {"parallel_read_safe": True}
