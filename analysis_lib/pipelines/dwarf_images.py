"""The simulated dwarfs, drawn as pixels, measured and discarded, on all cores."""

from functools import partial

import numpy as np
from astropy.table import Table, hstack

from analysis_lib.mocks.dwarfs import observe_dwarf
from analysis_lib.pipelines.cache import stage
from analysis_lib.pipelines.dwarf_sample import simulated_sample
from analysis_lib.pipelines.parallel import parallel_map
from analysis_lib.pipelines.recipe import Recipe


def truth_of(galaxies: Table, *, seed: int, n_dwarfs: int, quick: bool) -> Table:
    """The truth behind each row of a table of simulated dwarfs."""
    truth = simulated_sample(seed=seed, n_dwarfs=n_dwarfs, quick=quick)[0].truth
    return truth[np.searchsorted(truth["name"], galaxies["name"])]


def _observe_and_measure(truth: dict, recipes: list[Recipe], **survey: float) -> list[dict]:
    cutout = observe_dwarf(truth, **survey)  # type: ignore[arg-type]
    return [recipe.measure(cutout, truth["true_redshift"])[1] for recipe in recipes]


@stage
def measured_survey(
    recipes: list[Recipe],
    *,
    seed: int,
    n_dwarfs: int,
    quick: bool,
    shape_trend: float,
    depth: float,
    clutter: bool = True,
    first: int | None = None,
) -> list[Table]:
    """For each recipe, the sample (or its `first` dwarfs) beside what their images gave. No truth is in it."""
    dwarfs = simulated_sample(seed=seed, n_dwarfs=n_dwarfs, quick=quick)[1][:first]
    truth = truth_of(dwarfs, seed=seed, n_dwarfs=n_dwarfs, quick=quick)
    work = partial(_observe_and_measure, recipes=recipes, shape_trend=shape_trend, depth=depth, clutter=clutter)
    rows = list(parallel_map(work, (dict(zip(truth.colnames, row, strict=True)) for row in truth.iterrows())))
    measured = [recipe.table(row[k] for row in rows) for k, recipe in enumerate(recipes)]
    return [hstack([dwarfs[["name"]], table, dwarfs[dwarfs.colnames[1:]]]) for table in measured]
