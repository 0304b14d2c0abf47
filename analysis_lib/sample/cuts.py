"""The cuts that turn a spectroscopic catalogue into a sample of dwarfs (Kado-Fong et al. 2020, Section 2)."""

from collections.abc import Mapping

import numpy as np
from astropy.table import Table

REDSHIFT_RANGE = (0.005, 0.2)
MASS_RANGE = (7.0, 9.6)  # log10 of solar masses
SDSS_OFFSET = 0.08  # dex by which SDSS masses exceed GAMA's for the same galaxies
Z_MAX_TOLERANCE = 0.005
FLAGS = {"bright_star": "Bright star within 5 r_eff", "blended": "Neighbour or artefact too close"}
FLAG_WORDS = {"true": True, "1": True, "1.0": True, "yes": True, "false": False, "0": False, "0.0": False, "no": False}


def correct_masses(catalog: Table, *, offset: float = SDSS_OFFSET) -> Table:
    """A copy with `log_mass` lowered by `offset` (dex) where the `survey` column starts with SDSS or BOSS.

    The mass as given is kept as `catalog_log_mass`, so that correcting a table twice does no harm.
    """
    table = catalog.copy(copy_data=False)
    if "survey" in table.colnames:
        given = table["catalog_log_mass" if "catalog_log_mass" in table.colnames else "log_mass"]
        survey = np.strings.upper(np.strings.strip(np.asarray(table["survey"], dtype=str)))
        from_sdss = np.strings.startswith(survey, "SDSS") | np.strings.startswith(survey, "BOSS")
        table["catalog_log_mass"], table["log_mass"] = given, given - offset * from_sdss
    return table


def magnitude_limits(catalog: Table) -> np.ndarray:
    """An estimate of each row's r limit, for a catalogue that gives none: where 99% of its `survey` is brighter."""
    r = np.asarray(catalog["r"], dtype=float)
    surveys = np.asarray(catalog["survey"], dtype=str) if "survey" in catalog.colnames else np.zeros(len(r))
    limits = np.full(len(r), np.nan)
    for survey in np.unique(surveys[np.isfinite(r)]):
        limits[surveys == survey] = np.ceil(100 * np.nanpercentile(r[surveys == survey], 99)) / 100
    return limits


def _flagged(catalog: Table, name: str) -> np.ndarray:
    values, rows = np.unique(np.asarray(catalog[name]), return_inverse=True)
    words = np.strings.lower(np.strings.strip(values.astype(str))).tolist()
    if unknown := set(words) - FLAG_WORDS.keys():
        raise ValueError(f"The column {name} holds {min(unknown)!r}: fill every row with 1 or 0, or true or false")
    return np.array([FLAG_WORDS[word] for word in words], dtype=bool)[rows]


def catalog_cuts(
    catalog: Table,
    *,
    redshift_range: tuple[float, float] = REDSHIFT_RANGE,
    mass_range: tuple[float, float] = MASS_RANGE,
) -> dict[str, np.ndarray]:
    """Which rows each cut removes, in order, by the cut's description.

    The cuts on bright stars and neighbours are made if the catalogue has the flags `bright_star` and `blended`.
    """
    for name, bounds in (("redshift_range", redshift_range), ("mass_range", mass_range)):
        if len(bounds) != 2 or not bounds[0] < bounds[1]:
            raise ValueError(f"{name} is {list(bounds)}: give two numbers, the lower one first")
    redshift, log_mass = np.asarray(catalog["redshift"]), np.asarray(catalog["log_mass"])
    needed = [
        catalog[name] for name in ("ra", "dec", "redshift", "log_mass", "r", "r_limit") if name in catalog.columns
    ]
    (near, far), (light, heavy) = redshift_range, mass_range
    return {
        "A position, redshift, mass or magnitude is missing": ~np.logical_and.reduce(np.isfinite(needed)),
        f"Redshift outside {near:g} to {far:g}": (redshift <= near) | (redshift >= far),
        f"log mass outside {light:g} to {heavy:g}": (log_mass < light) | (log_mass > heavy),
    } | {cut: _flagged(catalog, name) for name, cut in FLAGS.items() if name in catalog.colnames}


def z_max_cuts(catalog: Table, *, redshift_range: tuple[float, float] = REDSHIFT_RANGE) -> dict[str, np.ndarray]:
    """Like `catalog_cuts`, for galaxies whose `z_max` says that the survey could not have found them."""
    redshift, z_max = np.asarray(catalog["redshift"]), np.asarray(catalog["z_max"])
    return {
        f"z_max below {redshift_range[0]:g}": z_max < redshift_range[0],
        f"Redshift beyond z_max + {Z_MAX_TOLERANCE:g}": redshift >= z_max + Z_MAX_TOLERANCE,
    }


def apply_cuts(cuts: Mapping[str, np.ndarray]) -> tuple[np.ndarray, list[dict[str, str | int]]]:
    """Which rows survive every cut, and a tally of how many each cut removed from those left by the ones before."""
    keep = np.ones(len(next(iter(cuts.values()))), dtype=bool)
    tally: list[dict[str, str | int]] = []
    for cut, fails in cuts.items():
        before = int(keep.sum())
        keep &= ~fails
        tally.append({"cut": cut, "removed": before - int(keep.sum()), "left": int(keep.sum())})
        if not keep.any():
            raise ValueError(f'The cut "{cut}" removes all {before} remaining galaxies: check the columns and ranges')
    return keep, tally
