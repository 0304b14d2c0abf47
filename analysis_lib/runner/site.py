"""Render executed chapters as HTML with Jupyter Book."""

import shutil
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from jupyter_book.sphinx import build_sphinx

from analysis_lib.runner.book import Book

# What a chapter's citations and terms point to.
COMPANIONS = ("book/references.md", "book/guide/glossary.md")


def _render(source: Path, notebooks: Path, html: Path, *, whole: bool) -> None:
    """Render in a scratch folder, so that a failure leaves the pages in `html` as they were."""
    settings = {
        "external_toc_path": str(source.absolute() / "_toc.yml"),
        "dwarfbook_notebooks": str(notebooks.absolute()),
        "latex_individualpages": False,
    }
    with TemporaryDirectory() as scratch, redirect_stdout(StringIO()):
        pages = Path(scratch) / "html"
        failure = build_sphinx(
            source,
            pages,
            noconfig=True,
            path_config=str(source / "_config.yml"),
            confoverrides=settings if whole else settings | {"suppress_warnings": ["ref", "myst.xref_missing"]},
            quiet=True,
            warningiserror=whole,
            keep_going=True,
        )
        if failure:
            raise ChildProcessError("the pages could not be rendered cleanly: see the messages above")
        if whole and (html / ".buildinfo").exists():  # an earlier site, whose figures must not be published with this
            shutil.rmtree(html / "_images", ignore_errors=True)
        shutil.copytree(pages, html, dirs_exist_ok=True)


def render_site(book: Book, out: Path) -> Path:
    """Render the whole book from `out/notebooks` into `out/html`, and return its front page. Warnings are errors."""
    _render(book.root, out / "notebooks", out / "html", whole=True)
    return out / "html" / "index.html"


def render_chapter(book: Book, chapter: str, out: Path) -> Path:
    """Render `out/CHAPTER.ipynb` into `out/html`, and return its page. Links to other chapters become plain text."""
    with TemporaryDirectory() as scratch:
        source = Path(scratch) / "book"
        book.copy(source)
        shutil.copyfile(book.chapters[chapter], source / f"{chapter}.ipynb")
        pages = "".join(f"- file: {page}\n" for page in COMPANIONS)
        (source / "_toc.yml").write_text(f"format: jb-book\nroot: {chapter}\nchapters:\n{pages}", "utf-8")
        _render(source, out, out / "html", whole=False)
    return out / "html" / f"{chapter}.html"
