"""Render executed chapters as HTML with Jupyter Book."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from analysis_lib.io.outputs import Outputs
from analysis_lib.runner.book import Book
from analysis_lib.runner.chapter import Chapter

# What a chapter's citations and terms point to.
COMPANIONS = ("book/references.md", "book/guide/glossary.md")

Finished = Callable[[str], None]  # call it with the name of each chapter, once its notebook is written


@contextmanager
def _rendering(*folders: Path) -> Iterator[Finished]:
    """Start `analysis_lib.runner.render` on these folders, and wait for it at the end of the block."""
    command = [sys.executable, "-P", "-m", "analysis_lib.runner.render", *(str(path.absolute()) for path in folders)]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=nowhere, start_new_session=True) as sphinx:

        def finished(chapter: str) -> None:
            assert sphinx.stdin
            with suppress(OSError):  # it has failed, which is reported below
                sphinx.stdin.write(f"{chapter}\n".encode())

        try:
            yield finished
            sphinx.wait()
        finally:
            sphinx.kill()
    if sphinx.returncode:
        raise ChildProcessError("the pages could not be rendered cleanly: see the messages above")


@contextmanager
def rendering_site(book: Book, settings: Mapping[str, Mapping[str, Any]], out: Path) -> Iterator[Finished]:
    """Render the whole book into `out/html`, while the block runs its chapters into `out/notebooks`.

    The site is one result, so no page or figure of an earlier one is published with it.
    """
    sources = {Chapter(name, dict(parameters)).kind_of_input for name, parameters in settings.items()}
    outputs = Outputs(out, result="the whole book", source=" and ".join(sorted(sources)))
    outputs.require_ours("html")
    with outputs.writing("html") as html, _rendering(book.root, html, out / "notebooks") as finished:
        yield finished


@contextmanager
def rendering_page(book: Book, chapter: str, parameters: Mapping[str, Any], out: Path) -> Iterator[Finished]:
    """Render one chapter into `out/html`, beside the pages of other reruns, while the block runs it into `out`."""
    outputs = Chapter(chapter, dict(parameters)).outputs(out)
    outputs.require_ours("html")
    with TemporaryDirectory() as temporary, outputs.scratch() as scratch:
        source = Path(temporary) / "book"
        book.copy(source)
        shutil.copyfile(book.chapters[chapter], source / f"{chapter}.ipynb")
        pages = "".join(f"- file: {page}\n" for page in COMPANIONS)
        (source / "_toc.yml").write_text(f"format: jb-book\nroot: {chapter}\nchapters:\n{pages}", "utf-8")
        with _rendering(source, scratch / "html", out, book.root) as finished:
            yield finished

        files = {file.relative_to(scratch).as_posix(): file for file in (scratch / "html").rglob("*") if file.is_file()}
        own = {name: files.pop(name) for name in (f"html/{chapter}.html", f"html/_sources/{chapter}.ipynb")}
        Outputs(out, result="the pages of reruns", source="the book's own data").install(files)
        outputs.install(own)
