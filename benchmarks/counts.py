"""`count_in_annuli` beside scipy's k-d tree, index building included."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from analysis_lib.cosmology import kpc_per_arcsec
from analysis_lib.quenching import count_in_annuli
from benchmarks.timing import Comparison, Feature, seconds

LABELS = 14


def _stripe(galaxies: int, centres: int) -> tuple[np.ndarray, ...]:
    """A stripe across RA = 0 as dense as Stripe 82, with annuli from 15 to 1000 kpc at 0.02 < z < 0.1."""
    rng = np.random.default_rng()
    half = 55 * galaxies / 1_300_000
    ra, centre_ra = (rng.uniform(-half, half, n) % 360 for n in (galaxies, centres))
    dec, centre_dec = rng.uniform(-1.25, 1.25, galaxies), rng.uniform(-0.75, 0.75, centres)
    edges = np.array([15, 200, 400, 600, 800, 1000]) / kpc_per_arcsec(rng.uniform(0.02, 0.1, (centres, 1))) / 3600
    return ra, dec, rng.integers(0, LABELS, galaxies), centre_ra, centre_dec, edges


def _vectors(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    ra, dec = np.radians(ra), np.radians(dec)
    return np.column_stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])


def _with_trees(*inputs: np.ndarray) -> np.ndarray:
    """One tree a label, asked only for counts, so that no list of neighbours is made in Python."""
    ra, dec, labels, centre_ra, centre_dec, edges = inputs
    galaxies, centres, chords = _vectors(ra, dec), _vectors(centre_ra, centre_dec), 2 * np.sin(np.radians(edges) / 2)
    points = np.broadcast_to(centres[:, None], (*edges.shape, 3))
    trees = (cKDTree(galaxies[labels == label], balanced_tree=False) for label in range(LABELS))
    return np.diff(np.stack([tree.query_ball_point(points, chords, return_length=True) for tree in trees], -1), axis=1)


def comparisons() -> Iterator[Comparison]:
    inputs = _stripe(1_300_000, 20_000)
    differing = np.count_nonzero(count_in_annuli(*inputs) != _with_trees(*inputs))
    ours, peer = (
        seconds(lambda: count_in_annuli(*inputs)),
        seconds(lambda: _with_trees(*inputs), repeats=3, warm_up=False),
    )
    yield Comparison("count_in_annuli", "scipy cKDTree", ours, peer, 10, f"{differing} counts differ", "reference")


def _floor(inputs: tuple[np.ndarray, ...], pairs: int) -> None:
    """Make each galaxy's unit vector, and add 1 to a tally for each pair."""
    _vectors(inputs[0], inputs[1])
    block = inputs[2][:10_000]
    for _ in range(pairs // len(block)):
        np.bincount(block)


def features() -> Iterator[Feature]:
    for galaxies in (130_000, 1_300_000, 13_000_000):
        inputs = _stripe(galaxies, galaxies // 65)
        floor = partial(_floor, inputs, int(count_in_annuli(*inputs).sum()))
        yield Feature("count_in_annuli", galaxies, "galaxies", partial(count_in_annuli, *inputs), floor)
