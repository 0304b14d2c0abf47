"""Paper I's chapters on a user's files, as the guide describes them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table, vstack

from analysis_lib.runner.book import Book
from analysis_lib.runner.cli import main
from analysis_lib.runner.execute import run_chapter
from analysis_lib.runner.markup import notes_in
from analysis_lib.shapes import draw_axis_ratios
from calibration.batches import write_cutouts

BOOK = Book(Path(__file__).parents[2])
RELEASED_COLUMNS = {"subset", "radius", "status", "n_galaxies", "n_missing", "n_effective", "converged"} | {
    name + ending
    for name in ("mean_b", "mean_c", "prolate_share", "mu_b", "mu_c", "sigma_b", "sigma_c")
    for ending in ("", "_error")
}


@pytest.fixture(autouse=True)
def no_example_data(tmp_path, monkeypatch):
    monkeypatch.setenv("DWARFBOOK_DATA", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def galaxies(kind, n, mean_c, log_mass, colour, rng):
    q = draw_axis_ratios((0.9, mean_c, 0.05, 0.05), n, rng, errors=0.03)
    table = Table({"name": [f"{kind}-{k}" for k in range(n)], "axis_ratio": q})
    table["kind"], table["log_mass"], table["g"], table["i"], table["good"] = kind, log_mass, 17 + colour, 17.0, 1
    return table


def test_a_folder_becomes_a_shape_in_two_commands():
    write_cutouts(Path("cutouts"), 30)
    assert main(["measure", "cutouts", "--out", "measured"]) == 0
    given = ["-p", "shapes_catalog", "measured/galaxies.ecsv", "-p", "min_galaxies", "5"]
    assert main(["run", "shape_results", *given]) == 0

    shapes = Table.read("results/shapes.ecsv")
    assert shapes["radius"].tolist() == ["1re", "2re", "3re", "4re"] and set(shapes["status"]) == {"fitted"}
    assert set(shapes.colnames) >= RELEASED_COLUMNS
    assert np.ptp(shapes["mean_c"]) < 0.1 and "shapes_catalog" in shapes.meta["dwarfbook"]["input_hashes"]
    changes = Table.read("results/shape_changes.ecsv")
    assert np.all(abs(changes["change_c"]) < 3 * changes["change_c_error"])
    assert "Simulated" not in Path("results/html/shape_results.html").read_text()


def test_a_catalogue_with_giants_repeats_and_a_cut_gives_the_shapes_of_its_dwarfs():
    rng = np.random.default_rng(0)
    thin, thick = galaxies("<thin> $", 1500, 0.3, 9.2, 0.5, rng), galaxies("thick", 400, 0.55, 9.2, 1.1, rng)
    giants, rejects = galaxies("giant", 600, 0.85, 10.8, 1.2, rng), galaxies("reject", 300, 0.85, 9.2, 1.1, rng)
    rejects["good"] = 0
    catalog = vstack([thin, thick, thick, giants, rejects])
    catalog[catalog["axis_ratio"] < 0.85].write("mine.csv")
    given = {"shapes_catalog": "mine.csv", "where": "good == 1", "group_by": "kind", "limits": "[0, 0.85]"}
    assert main(["run", "shape_results", *(word for pair in given.items() for word in ("-p", *pair))]) == 0

    shapes = {row["subset"]: row for row in Table.read("results/shapes.ecsv")}
    n_thin, n_thick, n_giants = (np.sum(table["axis_ratio"] < 0.85) for table in (thin, thick, giants))
    assert shapes["all"]["n_galaxies"] == n_thin + n_thick
    assert shapes["red"]["n_galaxies"] == shapes["kind = thick"]["n_galaxies"] == n_thick
    assert shapes["red"]["status"] == "fitted; small sample" and shapes["log M 7–8.5"]["status"] == "too few galaxies"
    for name, truth in [("blue", 0.3), ("red", 0.55)]:
        assert abs(shapes[name]["mean_c"] - truth) < 3 * shapes[name]["mean_c_error"] < 0.1
    assert dict(Table.read("results/shape_counts.ecsv").iterrows())["above the mass bins"] == n_giants

    comparisons = Table.read("results/shape_comparisons.ecsv")
    assert comparisons["second"].tolist() == ["red", "kind = thick"] and min(comparisons["probability_thicker"]) > 0.99
    draws = Table.read("results/shape_draws.ecsv")
    assert np.median(draws["mean_c"][draws["subset"] == "red"]) == pytest.approx(shapes["red"]["mean_c"], abs=0.003)
    page = Path("results/html/shape_results.html").read_text()
    assert "rows repeat a name" in page and "&lt;thin&gt; $" in page and "<thin>" not in page


def test_losing_flat_galaxies_in_the_outskirts_is_not_a_change_of_shape():
    rng = np.random.default_rng(0)
    q = draw_axis_ratios((0.9, 0.35, 0.05, 0.1), 1000, rng)
    inner, outer = (1 - abs(1 - q - rng.normal(0, 0.02, 1000)) for _ in range(2))
    outer[rng.random(1000) > 2.5 * q - 0.6] = np.nan
    Table({"axis_ratio_1re": inner, "axis_ratio_4re": outer}).write("mine.csv")
    notebook = run_chapter(BOOK, "shape_results", {"shapes_catalog": "mine.csv"}, Path("notebooks"))

    (change,) = Table.read("results/shape_changes.ecsv")
    assert np.ptp(Table.read("results/shapes.ecsv")["mean_c"]) > 0.06
    assert abs(change["change_c"]) < 3 * change["change_c_error"] < 0.05
    assert any("have no b/a (4 r_eff)" in doubt for doubt in notes_in(notebook, "doubt"))


def test_the_error_of_a_rejected_fit_is_not_quoted():
    q = draw_axis_ratios((0.9, 0.3, 0.05, 0.05), 2000, np.random.default_rng(0), errors=0.03)
    Table({"axis_ratio": q[q > 0.45]}).write("cut.csv")
    notebook = run_chapter(BOOK, "shape_results", {"shapes_catalog": "cut.csv"}, Path("notebooks"))
    (row,), (glued,) = Table.read("results/shapes.ecsv"), notes_in(notebook, "glued")
    assert not row["fits"] and glued["inner_c"] == f"{row['mean_c']:.2f} (fit rejected)"


def test_the_first_release_s_three_galaxies_are_fitted_and_marked():
    given = {"shapes_catalog": str(BOOK.root / "tests/batch/released/measured/galaxies.ecsv"), "radii": [1, 4]}
    run_chapter(BOOK, "shape_results", given, Path("notebooks"))
    shapes = Table.read("results/shapes.ecsv")
    assert shapes["n_galaxies"].tolist() == [3, 2] and set(shapes["status"]) == {"fitted; small sample"}
    assert min(shapes["mean_c_error"]) > 0.05


@pytest.mark.slow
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


@pytest.mark.slow
def test_plain_papermill_takes_a_catalogue():
    q = draw_axis_ratios((0.9, 0.45, 0.05, 0.05), 3000, np.random.default_rng(0), errors=0.03)
    Table({"ellipticity": 1 - q}).write("mine.csv")
    command = [sys.executable, "-m", "papermill", BOOK.chapters["inference"], "out.ipynb", "-p", "quick", "true"]
    subprocess.run([*command, "-p", "seed", "3", "-p", "shapes_catalog", "mine.csv"], check=True, capture_output=True)
    (row,) = Table.read("results/shapes.ecsv")
    assert row["mean_c"] == pytest.approx(0.45, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("chapter", ["real_dwarfs", "real_groups"])
def test_a_real_chapter_says_what_is_missing(chapter):
    (missing,) = notes_in(run_chapter(BOOK, chapter, {}, Path("notebooks")), "missing")
    assert "catalogs/resolve" in missing and not list(Path().glob("results/*.ecsv"))
