"""The process in which Jupyter Book renders pages, while their chapters are still running.

Its arguments are the book's folder, the folder for the HTML, that of the executed notebooks and, for the page of a
rerun, that of the whole book. It reads each chapter's name from its input, once that chapter has finished.
"""

import os
import sys
from pathlib import Path
from typing import Any

from analysis_lib.runner import tune_process


def render(source: str, html: str, notebooks: str, rerun_of: str = "") -> bool:
    """Whether the pages could be written. For a whole book, warnings are errors."""
    from jupyter_book.sphinx import build_sphinx

    settings: dict[str, Any] = {
        "external_toc_path": str(Path(source) / "_toc.yml"),
        "dwarfbook_notebooks": notebooks,
        "latex_individualpages": False,
    }
    if rerun_of:
        settings["dwarfbook_rerun"] = rerun_of
        settings["suppress_warnings"] = ["ref", "myst.xref_missing"]
    failure = build_sphinx(
        Path(source),
        Path(html),
        noconfig=True,
        path_config=str(Path(source) / "_config.yml"),
        confoverrides=settings,
        quiet=True,
        warningiserror=not rerun_of,
        keep_going=True,
    )
    return not failure


if __name__ == "__main__":
    tune_process()
    rendered = render(*sys.argv[1:])
    sys.stderr.flush()
    os._exit(0 if rendered else 1)  # Python would spend half a second on freeing Sphinx's objects
