"""z_max and environments."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from analysis_lib import sample
from analysis_lib.mocks.dwarfs import simulate_dwarfs, simulate_spectra
from benchmarks.timing import Feature


def features() -> Iterator[Feature]:
    for n in (1000, 10_000):
        survey = simulate_dwarfs(n, np.random.default_rng())
        dwarfs, spectra = survey.catalog, list(simulate_spectra(survey, np.arange(n)))
        yield Feature("z_max from spectra", n, "galaxies", partial(sample.magnitude_tracks, dwarfs, spectra))
        yield Feature("z_max from colours", n, "galaxies", partial(sample.magnitude_tracks, dwarfs))
        yield Feature("Nearest neighbour", n, "galaxies", partial(sample.nearest_neighbour, dwarfs, survey.neighbours))
