"""Paper I's chapters on a user's files, as the guide describes them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

from analysis_lib.runner.book import Book
from analysis_lib.runner.cli import main
from analysis_lib.runner.execute import run_chapter
from analysis_lib.shapes import draw_axis_ratios
from calibration.batches import write_cutouts

BOOK = Book(Path(__file__).parents[2])


@pytest.fixture(autouse=True)
def no_example_data(tmp_path, monkeypatch):
    monkeypatch.setenv("DWARFBOOK_DATA", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def test_a_folder_becomes_a_shape_in_two_commands():
    write_cutouts(Path("cutouts"), 30)
    assert main(["measure", "cutouts", "--out", "measured"]) == 0
    assert (
        main(["run", "shape_results", "-p", "shapes_catalog", "measured/galaxies.ecsv", "-p", "min_galaxies", "5"]) == 0
    )
    shapes = Table.read("results/shapes.ecsv")
    assert shapes["radius"].tolist() == ["1re", "2re", "3re", "4re"] and set(shapes["status"]) == {"fitted"}
    assert np.ptp(shapes["mean_c"]) < 0.1 and "shapes_catalog" in shapes.meta["dwarfbook"]["input_hashes"]
    assert "Simulated" not in Path("results/html/shape_results.html").read_text()


def test_sample_feeds_profiles():
    write_cutouts(Path("cutouts"), 3)
    rng = np.random.default_rng(0)
    catalog = Table(
        rng.uniform([0, 0, 0.01, 8, 15], [5, 5, 0.05, 9.5, 17.7], (200, 5)), names=["RA", "DEC", "Z", "logmstar", "r"]
    )
    catalog["name"] = [f"dwarf{k:05d}" for k in range(200)]
    catalog.write("mine.csv")
    run_chapter(BOOK, "sample", {"catalog": "mine.csv", "spectroscopic_limit": 17.77}, Path("notebooks"))
    given = {"cutouts": "cutouts", "sample_table": "results/sample.ecsv", "physical_radii": [1]}
    run_chapter(BOOK, "profiles", given, Path("notebooks"))
    galaxies = Table.read("results/galaxies.ecsv")
    assert np.allclose(galaxies["log_mass"], catalog["logmstar"][:3]) and np.all(galaxies["weight"] > 0)
    assert np.isfinite(galaxies["axis_ratio_1kpc"]).any()


def test_plain_papermill_takes_a_catalogue_and_refuses_a_misspelt_name():
    q = draw_axis_ratios((0.9, 0.45, 0.05, 0.05), 3000, np.random.default_rng(0), errors=0.03)
    Table({"ellipticity": 1 - q}).write("mine.csv")
    command = [sys.executable, "-m", "papermill", BOOK.chapters["inference"], "out.ipynb", "-p", "quick", "true"]
    subprocess.run([*command, "-p", "seed", "3", "-p", "shapes_catalog", "mine.csv"], check=True, capture_output=True)
    (row,) = Table.read("results/shapes.ecsv")
    assert row["mean_c"] == pytest.approx(0.45, abs=0.02)
    refused = subprocess.run([*command, "-p", "sede", "3"], capture_output=True, text=True)
    assert refused.returncode and "Did you mean 'seed'" in refused.stderr


@pytest.mark.parametrize("chapter", ["real_dwarfs", "real_groups"])
def test_a_real_chapter_says_what_is_missing(chapter):
    assert "catalogs/resolve" in run_chapter(BOOK, chapter, {}, Path("notebooks"))
