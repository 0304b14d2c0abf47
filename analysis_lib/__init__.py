"""The library behind Dwarfbook: the shapes of dwarf galaxies and the quenching of satellites."""

import fnmatch
import os
from pathlib import Path

LIBRARY = Path(__file__).parent
PRESENTATION = ("runner", "plots")  # folders that change no result


def source_stamps() -> dict[Path, tuple[int, int]]:
    """The time and size of each source file that can change a result."""
    stamps = {}
    for folder, subfolders, names in os.walk(LIBRARY):  # each stage asks, and this is twice as fast as `rglob`
        subfolders[:] = sorted(set(subfolders) - {*PRESENTATION, "__pycache__", "_book"})
        for name in sorted(fnmatch.filter(names, "[!.]*.py")):
            status = (file := Path(folder, name)).stat()
            stamps[file] = status.st_mtime_ns, status.st_size
    return stamps


# Taken before any other module is imported. While the files still match it, the code in memory is the code on disk.
STAMPS_AT_IMPORT = source_stamps()
