"""How far each dwarf is from a massive galaxy (Kado-Fong et al. 2020, Section 5.3)."""

import numpy as np
from astropy.table import Table
from scipy.spatial import KDTree

from analysis_lib.cosmology import SPEED_OF_LIGHT, comoving_distance, unit_vectors

SEARCH_RADIUS = 10.0  # Mpc


def _points(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors and redshifts, the latter NaN wherever anything is missing."""
    vectors, redshift = unit_vectors(table["ra"], table["dec"]), np.asarray(table["redshift"], dtype=float)
    return vectors, np.where(np.isfinite(vectors).all(axis=1) & (redshift > 0), redshift, np.nan)


def nearest_neighbour(
    dwarfs: Table,
    neighbours: Table,
    *,
    min_log_mass: float = 10.0,
    max_velocity: float = 1000.0,
    max_redshift: float = 0.1,
) -> np.ndarray:
    """The projected distance, in proper Mpc at the dwarf's redshift, to the nearest massive galaxy.

    Parameters
    ----------
    dwarfs, neighbours : Table
        With `ra`, `dec` (degrees) and `redshift`. `neighbours` also has `log_mass`, and must cover the dwarfs' sky.
    min_log_mass, max_velocity : float
        A neighbour is above this log10 of solar masses, and differs in velocity by less than this many km/s.
    max_redshift : float
        Beyond it, `neighbours` is taken to be incomplete.

    Returns
    -------
    ndarray
        inf if there is none within 10 Mpc; NaN if the dwarf is beyond `max_redshift` or lacks a position.
    """
    (here, redshift), (there, their_redshift) = _points(dwarfs), _points(neighbours)
    massive = (np.asarray(neighbours["log_mass"]) > min_log_mass) & np.isfinite(their_redshift)
    if not massive.any():
        raise ValueError(
            f"None of the {len(neighbours)} neighbours has log_mass above {min_log_mass}: check the masses"
        )
    distance = np.where(redshift < max_redshift, np.inf, np.nan)
    window = max_velocity / SPEED_OF_LIGHT * (1 + redshift)
    mpc_per_radian = comoving_distance(redshift) / (1 + redshift)

    # In a thin slice of redshift most candidates pass the velocity cut, so the nearest few are usually enough.
    slices = np.where(np.isinf(distance), np.log1p(redshift) // (max_velocity / SPEED_OF_LIGHT), np.nan)
    for number in np.unique(slices[np.isfinite(slices)]):
        rows = np.flatnonzero(slices == number)
        low, high = (redshift - window)[rows].min(), (redshift + window)[rows].max()
        candidates = np.flatnonzero(massive & (their_redshift > low) & (their_redshift < high))
        tree, tried = KDTree(there[candidates]), 0
        while rows.size and tried < candidates.size:
            ranks = np.arange(tried, min(4 * tried + 4, candidates.size)) + 1
            chord, found = tree.query(here[rows], ranks)
            mpc = 2 * np.arcsin(np.minimum(chord / 2, 1)) * mpc_per_radian[rows, None]
            moving_with = np.abs(their_redshift[candidates[found]] - redshift[rows, None]) < window[rows, None]
            distance[rows] = np.where(moving_with & (mpc <= SEARCH_RADIUS), mpc, np.inf).min(axis=1)
            rows, tried = rows[np.isinf(distance[rows]) & (mpc[:, -1] <= SEARCH_RADIUS)], ranks[-1]
    return distance
