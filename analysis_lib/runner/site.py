"""Render executed chapters as HTML with Jupyter Book."""

import os
import shutil
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jupyter_book.sphinx import build_sphinx

from analysis_lib.runner.book import Book

# What a chapter's citations and terms point to.
COMPANIONS = ("book/references.md", "book/guide/glossary.md")


def _render(source: Path, notebooks: Path, html: Path, *, strict: bool, **options: Any) -> None:
    with TemporaryDirectory() as scratch, redirect_stdout(StringIO()):
        failure = build_sphinx(
            source,
            html,
            noconfig=True,
            path_config=str(source / "_config.yml"),
            doctreedir=scratch,
            confoverrides={
                "external_toc_path": str(source / "_toc.yml"),
                "dwarfbook_notebooks": str(notebooks.absolute()),
                "nb_output_folder": os.fspath(Path(scratch) / "outputs"),
                "latex_individualpages": False,
                **options,
            },
            quiet=True,
            warningiserror=strict,
            keep_going=True,
        )
    if failure:
        raise ChildProcessError("the pages could not be rendered cleanly: see the messages above")


def render_site(book: Book, out: Path) -> Path:
    """Render the whole book from `out/notebooks` into `out/html`, and return its front page. Warnings are errors."""
    _render(book.root, out / "notebooks", out / "html", strict=True)
    return out / "html" / "index.html"


def render_chapter(book: Book, chapter: str, out: Path) -> Path:
    """Render `out/CHAPTER.ipynb` into `out/html`, and return its page. Links to other chapters become plain text."""
    with TemporaryDirectory() as scratch:
        source = Path(scratch) / "book"
        book.copy(source)
        shutil.copyfile(book.chapters[chapter], source / f"{chapter}.ipynb")
        pages = "".join(f"- file: {page}\n" for page in COMPANIONS)
        (source / "_toc.yml").write_text(f"format: jb-book\nroot: {chapter}\nchapters:\n{pages}", "utf-8")
        _render(source, out, out / "html", strict=False, suppress_warnings=["ref", "myst.xref_missing"])
    return out / "html" / f"{chapter}.html"
