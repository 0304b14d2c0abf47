"""Real example data, which the project knows only by address, hash and credit."""

import csv
import os
from pathlib import Path

from analysis_lib.io.results import cache_folder

REGISTRY = Path(__file__).with_name("examples.tsv")
PATIENCE = (4, 30)  # seconds to wait for a connection, and then for each reply


def example_files(*groups: str) -> list[dict[str, str]]:
    """The `file`, `sha256`, `url` and `credit` of each example in these files or folders (by default, of all)."""
    with REGISTRY.open(encoding="utf-8") as registry:
        rows = list(csv.DictReader(registry, delimiter="\t"))
    for group in groups:
        if not any(Path(row["file"]).is_relative_to(group) for row in rows):
            raise ValueError(f"there is no example data called {group!r}")
    return [row for row in rows if not groups or any(Path(row["file"]).is_relative_to(group) for group in groups)]


def example_folder() -> Path:
    """Where the example data are kept: `DWARFBOOK_DATA`, or else the user's cache."""
    return Path(os.environ.get("DWARFBOOK_DATA") or cache_folder() / "data").expanduser().resolve()


def fetch_examples(*groups: str, progress: bool = False) -> Path:
    """Make sure that these examples are at hand, and return the folder that holds them all.

    Files are downloaded once and checked by hash. A folder named by `DWARFBOOK_DATA` is only ever read.

    Raises
    ------
    FileNotFoundError
        At the first file that cannot be had, with the reason.
    """
    import pooch

    pooch.get_logger().setLevel("WARNING")
    folder = example_folder()
    for row in example_files(*groups):
        path = folder / row["file"]
        if os.environ.get("DWARFBOOK_DATA"):
            if not path.is_file():
                raise FileNotFoundError(f"{row['file']} is not in the folder that DWARFBOOK_DATA names")
            continue
        downloader = pooch.HTTPDownloader(timeout=PATIENCE, progressbar=progress)
        try:
            pooch.retrieve(row["url"], row["sha256"], path.name, path.parent, downloader=downloader)
        except OSError as error:
            raise FileNotFoundError(f"{row['file']} could not be downloaded ({type(error).__name__})") from error
        except ValueError as error:
            raise FileNotFoundError(f"{row['file']} was downloaded with the wrong hash, and discarded") from error
    return folder
