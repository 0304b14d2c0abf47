"""The simulated survey's catalogue, and the sample that the default cuts select from it."""

import numpy as np
from astropy.table import Table

from analysis_lib import sample
from analysis_lib.mocks.dwarfs import AREAS, DwarfSurvey, simulate_dwarfs, simulate_spectra
from analysis_lib.pipelines.cache import stage

PAPER_SIZE, QUICK_SIZE, MAX_SIZE = 7662, 600, 100_000


@stage
def _select(seed: int, n_dwarfs: int) -> tuple[DwarfSurvey, Table]:
    survey = simulate_dwarfs(4 * n_dwarfs + 400, np.random.default_rng(seed))  # about a third pass the cuts
    catalog = sample.correct_masses(survey.catalog)
    rows = np.flatnonzero(sample.apply_cuts(sample.catalog_cuts(catalog))[0])[: n_dwarfs + n_dwarfs // 20 + 20]
    dwarfs = catalog[rows]
    tracks, _ = sample.magnitude_tracks(dwarfs, simulate_spectra(survey, rows))
    dwarfs["z_max"] = sample.maximum_redshift(tracks, dwarfs["r_limit"])
    kept = np.flatnonzero(sample.apply_cuts(sample.z_max_cuts(dwarfs))[0])[:n_dwarfs]
    dwarfs = dwarfs[kept]
    dwarfs["weight"] = sample.volume_weights(dwarfs, tracks[kept], areas=AREAS)
    dwarfs["neighbour_distance"] = sample.nearest_neighbour(dwarfs, survey.neighbours)
    end = rows[kept[-1]] + 1  # the observers stop at the last dwarf that they need
    return survey._replace(catalog=survey.catalog[:end], truth=survey.truth[:end]), dwarfs


def simulated_sample(*, seed: int = 0, n_dwarfs: int = PAPER_SIZE, quick: bool = False) -> tuple[DwarfSurvey, Table]:
    """The simulated survey before any cut, and the `n_dwarfs` (at most 600 if `quick`) that the default cuts leave."""
    if not 1 <= n_dwarfs <= MAX_SIZE:
        raise ValueError(f"n_dwarfs is {n_dwarfs}: choose a number from 1 to {MAX_SIZE}")
    return _select(seed, min(n_dwarfs, QUICK_SIZE) if quick else n_dwarfs)
