"""Rerun a chapter over several values of one parameter, and gather its result tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from astropy.table import Table, vstack

from analysis_lib.io.results import FORMAT_VERSION, write_result
from analysis_lib.runner.book import Book
from analysis_lib.runner.chapter import Chapter
from analysis_lib.runner.execute import require_room, run_chapter
from analysis_lib.runner.markup import notes_in
from analysis_lib.runner.nursery import nursery_for


def sweep(book: Book, chapter: str, name: str, runs: Sequence[Mapping[str, Any]], out: Path) -> list[Path]:
    """Execute each run in `out/NAME-1`, `out/NAME-2`, ..., and stack their tables in `out` with a column for `name`."""
    outputs = Chapter(f"a sweep of {chapter} over {name}", dict(runs[0])).outputs(out)
    outputs.require_ours(*(file for file in book.writes(chapter) if file.endswith(".ecsv")))
    runs = [{**parameters, "out": str(out / f"{name}-{number}")} for number, parameters in enumerate(runs, start=1)]
    for parameters in runs:
        require_room(book, chapter, parameters, Path(parameters["out"]))
    numeric = all(isinstance(parameters[name], int | float) for parameters in runs)

    gathered: dict[str, list[Table]] = {}
    with nursery_for(book, [chapter]) as nursery:
        for parameters in runs:
            folder = Path(parameters["out"])
            label = parameters[name] if numeric else str(parameters[name])
            notebook = run_chapter(book, chapter, parameters, folder, nursery)
            for file in dict.fromkeys(notes_in(notebook, "saved")):
                table = Table.read(folder / file)
                table.add_column([label] * len(table), 0, f"swept_{name}" if name in table.colnames else name)
                gathered.setdefault(file, []).append(table)

    for file, tables in gathered.items():
        records = [table.meta["dwarfbook"] for table in tables]
        simulated = all(record["simulated"] for record in records)
        stacked = vstack([Table(table, meta={}) for table in tables], metadata_conflicts="silent")
        stacked.meta.clear()
        record = {"format_version": FORMAT_VERSION, "simulated": simulated, "swept": name, "runs": records}
        with outputs.writing(file) as path:
            write_result(stacked, path, record)
    return [out / file for file in gathered]
