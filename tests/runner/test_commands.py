"""The commands, on a small book with the real configuration."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from astropy.table import Table
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from analysis_lib.runner.book import Book
from analysis_lib.runner.cli import main

ROOT = Path(__file__).parents[2]
PARAMETERS = """seed: int = 0  # Seed (0 to 100)
quick: bool = False  # Small samples
out: str = "results"  # Folder
catalog: Optional[Path] = None  # A table
label: str = "plain"  # Text
"""
IMPORTS = """import sys
from pathlib import Path
from typing import Optional
from astropy.table import Table
from analysis_lib.runner import start_chapter"""
WORK = """assert seed != 13, "an unlucky seed"
chapter.when(own=catalog, examples=chapter.example_data("catalogs/resolve"))
chapter.glue(double=2 * seed, label=label)
chapter.save(Table({"double": [2 * seed], "quick": [quick], "python": [sys.prefix]}), "result.ecsv")"""


def chapter(extra=""):
    cells = [
        new_markdown_cell("# A chapter"),
        new_code_cell(IMPORTS),
        new_code_cell(PARAMETERS + extra, metadata={"tags": ["parameters"]}),
        new_code_cell("chapter = start_chapter(globals())"),
        new_code_cell(WORK),
        new_markdown_cell("Twice the seed is {glue:text}`double`, and the label is {glue:text}`label`."),
        new_code_cell("# Only with: examples\nraise RuntimeError('there are no examples')"),
        new_markdown_cell("<!-- Only without: own -->\n\nThis is simulated."),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return new_notebook(cells=cells, metadata={"kernelspec": kernel})


@pytest.fixture
def book(tmp_path, monkeypatch):
    Book(ROOT).copy(tmp_path / "my {book}")
    monkeypatch.chdir(tmp_path / "my {book}")
    monkeypatch.setenv("DWARFBOOK_DATA", str(tmp_path / "no data"))
    nbformat.write(chapter(), "book/one.ipynb")
    nbformat.write(chapter("depth: float = 1  # Depth"), "book/two.ipynb")
    Path("book/intro.md").write_text("# Front\n\n<!-- parameter table -->\n")
    Path("_toc.yml").write_text("format: jb-book\nroot: book/intro\nchapters:\n- file: book/one\n- file: book/two\n")
    return Path.cwd()


def command(*words):
    return subprocess.run([sys.executable, "-m", *words], capture_output=True, text=True)


def test_run_writes_notebook_page_and_table_in_this_environment(book, monkeypatch):
    rival = book / "jupyter/kernels/python3"
    rival.mkdir(parents=True)
    (rival / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "x", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(book / "jupyter"))
    Path("mine.csv").write_text("a\n1\n")
    label = '<script>alert("{x}")</script>'
    assert main(["run", "one", "-p", "seed", "21", "-p", "catalog", "mine.csv", "-p", "label", label]) == 0

    table = Table.read("results/result.ecsv")
    assert (table["double"][0], table["python"][0]) == (42, sys.prefix)
    record = table.meta["dwarfbook"]
    assert (record["seed"], record["format_version"], record["parameters"]["label"]) == (21, 1, label)
    assert record["input_hashes"] == {"catalog": hashlib.sha256(b"a\n1\n").hexdigest()}
    assert Path("results/one.ipynb").exists()
    page = Path("results/html/one.html").read_text()
    assert '"pasted-text">42<' in page
    assert "example data are missing" in page
    for absent in ("<script>alert", str(book), "This is simulated", "RuntimeError"):
        assert absent not in page


def test_build_sets_parameters_by_chapter_and_reports_missing_data(book, capsys):
    Path("params.yml").write_text("seed: 1e1\ndepth: 2\ntwo:\n  seed: 4\n")
    assert main(["build", "--quick", "-f", "params.yml", "--out", "site"]) == 0
    rows = [Table.read(f"site/results/{name}/result.ecsv")[0] for name in ("one", "two")]
    assert [(row["double"], row["quick"]) for row in rows] == [(20, True), (8, True)]
    assert "one ran without the missing example data: catalogs/resolve" in capsys.readouterr().out
    assert "This is simulated" in Path("site/html/book/one.html").read_text()
    assert "Small samples" in Path("site/html/book/intro.html").read_text()


def test_plain_jupyter_book_runs_the_chapters(book):
    program = shutil.which("jupyter-book", path=Path(sys.executable).parent)
    subprocess.run([program, "build", "-W", "."], check=True, capture_output=True)
    assert '"pasted-text">0<' in Path("_build/html/book/two.html").read_text()


def test_a_failure_names_the_chapter_the_cell_and_the_cause(book, capsys):
    Path("params.yml").write_text("two: {seed: 13}")
    assert main(["build", "-f", "params.yml"]) == 1
    assert "chapter two failed in cell [5]" in (error := capsys.readouterr().err)
    assert error.endswith("AssertionError: an unlucky seed\n")
    assert not Path("_build/html").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run one -p catalog absent.csv", "no file or folder 'absent.csv'"),
        ("run one -p sede 3", "Did you mean 'seed'"),
        ("run one -p depth 3", "no parameter 'depth'"),
        ("run onne", "Did you mean 'one'"),
        ("build -p seed -1e1", "-1e1, outside its range of 0 to 100"),
        ("build -f absent.yml", "absent.yml"),
        ("sweep one seed 1 x", "whole number"),
        ("run one --out book", "not the result of a run"),
        ("init book", "not empty"),
    ],
)
def test_bad_input_gets_one_line(book, capsys, words, message):
    assert main(words.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_plain_papermill_checks_parameters_too(book):
    assert command("papermill", "book/one.ipynb", "out.ipynb", "-p", "quick", "false").returncode == 0
    assert not Table.read("results/result.ecsv")["quick"][0]
    misspelt = command("papermill", "book/one.ipynb", "out.ipynb", "-p", "sede", "3")
    assert misspelt.returncode
    assert "Did you mean 'seed'" in misspelt.stderr


def test_a_sweep_gathers_tables_with_a_column_for_the_value(book):
    assert main(["sweep", "one", "seed", "1", "5", "--out", "swept"]) == 0
    table = Table.read("swept/result.ecsv")
    assert (list(table["seed"]), list(table["double"])) == ([1, 5], [2, 10])
    assert [run["seed"] for run in table.meta["dwarfbook"]["runs"]] == [1, 5]


def test_params_lists_name_type_default_and_meaning(book, capsys):
    assert main(["params", "two"]) == 0
    assert capsys.readouterr().out.splitlines()[-2].split() == ["depth", "float", "1", "Depth"]


def test_the_command_starts_without_the_slow_packages():
    code = "from analysis_lib.runner.cli import *; main(['params']); assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_students_copy_has_exercises_and_no_solutions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["init", "class", "--student"]) == 0
    chapters = Book(tmp_path / "class").chapters
    assert chapters.keys() == Book(ROOT).chapters.keys()
    for path in chapters.values():
        nbformat.validate(nbformat.read(path, 4))
        assert "{exercise}" in path.read_text()
        assert "{solution" not in path.read_text()
