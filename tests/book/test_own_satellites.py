"""Paper II's chapters on a user's three files, from a survey that is built differently from the book's."""

from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

from analysis_lib.runner.book import Book
from analysis_lib.runner.execute import run_chapter
from calibration.second_survey import second_survey

BOOK = Book(Path(__file__).parents[2])


def test_three_files_are_enough(tmp_path, monkeypatch):
    monkeypatch.setenv("DWARFBOOK_DATA", str(tmp_path))
    *tables, truth = second_survey(5, curve="flat", n_hosts=110)
    files = {name: tmp_path / f"{name}.csv" for name in ("photometry", "hosts", "training")}
    for table, path in zip(tables, files.values(), strict=True):
        table.to_pandas().to_csv(path, index=False, float_format="%.5f")
    for chapter in ("catalogs", "background_subtraction", "quenched_fraction"):
        run_chapter(BOOK, chapter, {**files, "out": str(tmp_path / "results")}, tmp_path)
    table = Table.read(tmp_path / "results/quenched_fraction.ecsv")
    assert table.colnames[:7] == ["log_mass_lo", "log_mass_hi", "f_q", "f_q_lo", "f_q_hi", "n_hosts", "constrained"]
    firm = table[table["constrained"]]
    expected = np.array(list(map(truth, firm["log_mass_lo"], firm["log_mass_hi"])))
    assert len(firm) >= 3 and np.all(abs(firm["f_q"] - expected) < 1.75 * (firm["f_q_hi"] - firm["f_q_lo"]))


def test_real_and_simulated_files_are_not_mixed(tmp_path):
    (tmp_path / "hosts.csv").write_text("ra,dec,redshift,log_halo_mass\n1,0,0.05,13.5\n")
    with pytest.raises(ChildProcessError, match="give photometry and training too"):
        run_chapter(BOOK, "catalogs", {"hosts": tmp_path / "hosts.csv"}, tmp_path)
