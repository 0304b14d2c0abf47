"""Running chapters: their parameters, papermill, the site and the command line.

Slow packages are imported where they are used, so that `dwarfbook --help` and `dwarfbook params` answer at once.
"""

from analysis_lib.runner.chapter import start_chapter

__all__ = ["start_chapter"]
