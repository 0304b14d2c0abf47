"""Rerun a chapter over several values of one parameter, and gather its result tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from astropy.table import Table, vstack

from analysis_lib.io.results import FORMAT_VERSION, write_result
from analysis_lib.runner.book import Book
from analysis_lib.runner.execute import run_chapter


def sweep(book: Book, chapter: str, name: str, runs: Sequence[Mapping[str, Any]], out: Path) -> list[Path]:
    """Execute each run in `out/NAME-1`, `out/NAME-2`, ..., and stack their tables in `out` with a column for `name`."""
    gathered: dict[str, list[Table]] = {}
    for number, parameters in enumerate(runs, start=1):
        folder = out / f"{name}-{number}"
        earlier = {path: path.stat().st_mtime_ns for path in folder.glob("*.ecsv")}
        run_chapter(book, chapter, {**parameters, "out": str(folder)}, folder)
        value = parameters[name]
        for path in sorted(folder.glob("*.ecsv")):
            if earlier.get(path) != path.stat().st_mtime_ns:
                table = Table.read(path)
                label = value if all(isinstance(run[name], int | float) for run in runs) else str(value)
                table.add_column([label] * len(table), 0, f"swept_{name}" if name in table.colnames else name)
                gathered.setdefault(path.name, []).append(table)
    for file, tables in gathered.items():
        records = [table.meta.get("dwarfbook") for table in tables]
        stacked = vstack([Table(table, meta={}) for table in tables], metadata_conflicts="silent")
        stacked.meta.clear()
        write_result(stacked, out / file, {"format_version": FORMAT_VERSION, "swept": name, "runs": records})
    return [out / file for file in gathered]
