"""The `dwarfbook` command."""

import argparse
import atexit
import gc
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from analysis_lib.runner import measure, tune_process
from analysis_lib.runner.book import Book
from analysis_lib.runner.nursery import nursery_for


def _given(arguments: argparse.Namespace) -> dict[str, Any]:
    return ({"quick": True} if arguments.quick else {}) | dict(arguments.parameter)


def _report_missing(missing: Mapping[str, list[str]]) -> None:
    for chapter, groups in missing.items():
        if groups:
            print(f"{chapter} ran without the missing example data: {', '.join(groups)}")
    if any(missing.values()):
        print("To get them, run `dwarfbook data` with a network, or set DWARFBOOK_DATA to a folder that holds them.")


def build(arguments: argparse.Namespace) -> None:
    """Run every chapter and write the website."""
    book = Book()
    settings = book.settings(list(book.chapters), _given(arguments), arguments.file)
    for chapter, parameters in settings.items():
        if "out" in parameters:  # several chapters write tables of the same name
            parameters["out"] = str(Path(parameters["out"]) / chapter)

    out = arguments.out or Path("_build")
    with nursery_for(book, settings) as nursery:
        from analysis_lib.runner.execute import run_chapters
        from analysis_lib.runner.site import rendering_site

        with rendering_site(book, settings, out) as finished:
            missing = run_chapters(book, settings, out, nursery, finished)
    print(f"The site is at {out / 'html' / 'index.html'}")
    _report_missing(missing)


def run(arguments: argparse.Namespace) -> None:
    """Run one chapter: its executed notebook, its page and its result tables."""
    book = Book()
    chapter = book.find(arguments.chapter)
    parameters = book.settings([chapter], _given(arguments), arguments.file)[chapter]

    out = arguments.out or Path(parameters.get("out", "results"))
    with nursery_for(book, [chapter]) as nursery:
        from analysis_lib.runner.execute import missing_data, run_chapter
        from analysis_lib.runner.site import rendering_page

        with rendering_page(book, chapter, parameters, out) as finished:
            notebook = run_chapter(book, chapter, {"out": str(out), **parameters}, out, nursery)
            finished(chapter)
    print(f"The page is at {out / 'html' / chapter}.html, and the notebook, tables and figures are in {out}")
    _report_missing({chapter: missing_data(notebook)})


def sweep(arguments: argparse.Namespace) -> None:
    """Run one chapter for each value of a parameter, and gather its tables."""
    book = Book()
    chapter, name = book.find(arguments.chapter), arguments.name
    runs = [book.settings([chapter], _given(arguments) | {name: value}, arguments.file) for value in arguments.values]

    from analysis_lib.runner import sweep

    for path in sweep.sweep(book, chapter, name, [run[chapter] for run in runs], arguments.out or Path("results")):
        print(f"Wrote {path}")


def params(arguments: argparse.Namespace) -> None:
    """List the name, type, default and meaning of each parameter."""
    book = Book()
    for chapter in [book.find(arguments.chapter)] if arguments.chapter else book.chapters:
        rows = [(p.name, p.type_name, str(p.default), p.meaning) for p in book.parameters(chapter).values()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        print(chapter, *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows), "", sep="\n")


def init(arguments: argparse.Namespace) -> None:
    """Make an editable copy of the book."""
    Book().copy(arguments.folder, student=arguments.student)
    print(f"The copy is in {arguments.folder}. There, `jupyter lab` opens it and `dwarfbook build` builds it.")


def data(arguments: argparse.Namespace) -> None:
    """Download the real example data, and list it with its credits."""
    from analysis_lib.io.examples import example_files, example_folder, fetch_examples

    try:
        if not arguments.list:
            fetch_examples(progress=sys.stderr.isatty())
    finally:
        folder = example_folder()
        print(f"Example data in {folder}")
        for row in example_files():
            print(f"{'present' if (folder / row['file']).is_file() else 'missing'}  {row['file']}  ({row['credit']})")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="dwarfbook", description="Build, rerun and teach from Dwarfbook.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(action: Callable[[argparse.Namespace], None], name: str, out: str = "") -> argparse.ArgumentParser:
        summary = (action.__doc__ or "").splitlines()[0]
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(action=action)
        sub._negative_number_matcher = re.compile(r"-\.?\d")  # argparse would take -1e-3 for an option
        if out:
            sub.add_argument("--quick", action="store_true", help="use small samples")
            pair: dict[str, Any] = {"nargs": 2, "action": "append", "default": [], "metavar": ("NAME", "VALUE")}
            sub.add_argument("-p", "--parameter", help="set a parameter; `dwarfbook params` lists them", **pair)
            sub.add_argument("-f", "--file", type=Path, help="a YAML file of parameters, with sections for chapters")
            sub.add_argument("--out", type=Path, metavar="DIR", help=f"where to write (default: {out})")
        return sub

    command(build, "build", "_build")
    command(run, "run", "results").add_argument("chapter")
    sub = command(sweep, "sweep", "results")
    sub.add_argument("chapter")
    sub.add_argument("name", help="the parameter to vary")
    sub.add_argument("values", nargs="+")
    measure.add_arguments(command(measure.measure, "measure"))
    command(params, "params").add_argument("chapter", nargs="?")
    sub = command(init, "init")
    sub.add_argument("folder", type=Path, metavar="DIR")
    sub.add_argument("--student", action="store_true", help="leave out the solutions")
    command(data, "data").add_argument("--list", action="store_true", help="list without downloading")
    return parser


def main(argv: list[str] | None = None) -> int:
    """Run the command line. A fault in the user's input is one line on standard error, and status 1."""
    arguments = _parser().parse_args(argv)
    tune_process()
    atexit.register(gc.freeze)  # or Python would spend its last third of a second on collecting garbage
    try:
        arguments.action(arguments)
    except (ValueError, OSError) as error:
        print(f"dwarfbook: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
