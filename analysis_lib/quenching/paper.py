"""The recipe of Paper II as published, built from the same pieces as ours so that the two can be compared."""

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from analysis_lib.quenching.apertures import angular_edges
from analysis_lib.quenching.classifier import COLOUR_FEATURES, Classifier
from analysis_lib.quenching.counts import count_in_annuli
from analysis_lib.quenching.footprint import Footprint
from analysis_lib.quenching.fraction import MASS_EDGES, RADII, Stack, checked_mass_edges
from analysis_lib.quenching.labels import BRIGHT_LIMIT
from analysis_lib.quenching.masses import MagnitudeMass

REDSHIFT_BINS, MAGNITUDE_BINS, RANDOMS_PER_BIN = 6, 7, 100
EDGE_MARGIN = 0.5  # degrees


def away_from_edges(footprint: Footprint, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """True where nine tenths of the sky half a degree away is observed, which allows for small holes."""
    ring = np.tile([0.9 * EDGE_MARGIN, EDGE_MARGIN], (len(ra), 1))
    return footprint.annulus_coverage(ra, dec, ring)[:, 0] > 0.9


def paper_stack(
    photometry: Table,
    hosts: Table,
    footprint: Footprint,
    classifier: Classifier,
    mass: MagnitudeMass,
    *,
    r_limit: float = 21.5,
    mass_edges: ArrayLike = MASS_EDGES,
    radii: ArrayLike = RADII,
    seed: int = 0,
) -> Stack:
    """Stack with hard labels from colours, Equation 1's masses, every host in every bin and Poisson errors.

    Galaxies are counted in six bins of host redshift and seven of magnitude. Each of those cells goes to the mass bin
    that holds its centre. Random points are uniform in redshift, and they and the hosts keep away from the edges.
    """
    if not set(classifier.features) <= set(COLOUR_FEATURES):
        raise ValueError(f"the paper's recipe classifies by colours alone, but this model uses {classifier.features}")
    rng, mass_edges, r = np.random.default_rng(seed), checked_mass_edges(mass_edges), np.asarray(photometry["r"])
    hosts = hosts[away_from_edges(footprint, hosts["ra"], hosts["dec"])]
    z_edges = np.linspace(np.min(hosts["redshift"], initial=0.02), np.max(hosts["redshift"], initial=0.1), 7)
    r_edges, z_bins = (
        np.linspace(BRIGHT_LIMIT, r_limit, MAGNITUDE_BINS + 1),
        np.digitize(hosts["redshift"], z_edges[1:-1]),
    )
    ra, dec = footprint.random_points(4 * REDSHIFT_BINS * RANDOMS_PER_BIN, rng)
    inside = np.flatnonzero(away_from_edges(footprint, ra, dec))
    rows = np.resize(inside, REDSHIFT_BINS * RANDOMS_PER_BIN)  # if none is inside, no host is, and nothing is stacked
    redshift = rng.uniform(z_edges[:-1], z_edges[1:], (RANDOMS_PER_BIN, REDSHIFT_BINS)).T.ravel()
    centres = [
        np.append(hosts[name], x) for name, x in {"ra": ra[rows], "dec": dec[rows], "redshift": redshift}.items()
    ]
    labels = 2 * np.searchsorted(r_edges, r) + classifier.quenched(photometry)
    edges = angular_edges(radii, centres[2])
    found = count_in_annuli(photometry["ra"], photometry["dec"], labels, centres[0], centres[1], edges, n_labels=18)
    found = found.reshape(len(found), -1, MAGNITUDE_BINS + 2, 2)[:, :, 1:-1]
    randoms = found[len(hosts) :].reshape(REDSHIFT_BINS, RANDOMS_PER_BIN, *found.shape[1:]).mean(axis=1)
    n_bins = len(mass_edges) - 1
    counts, background, variance = np.zeros((3, found.shape[1], n_bins, 2))
    for k, n in zip(*np.unique(z_bins, return_counts=True), strict=True):
        log_mass = mass((r_edges[:-1] + r_edges[1:]) / 2, hosts["redshift"][z_bins == k].mean())
        into = (log_mass >= mass_edges[:-1, None]) & (log_mass < mass_edges[1:, None])
        counts += into @ found[: len(hosts)][z_bins == k].sum(axis=0)
        background += into @ randoms[k] * n
        variance += into @ randoms[k] * n * (1 + n / RANDOMS_PER_BIN)
    noise = np.diag(np.sqrt(variance).ravel()).reshape(-1, *variance.shape)
    exact = np.tile(np.eye(2), (n_bins, 1, 1)), np.full((n_bins, 2), np.inf)  # the labels are taken as true
    return Stack(mass_edges, np.asarray(radii, float), np.full(n_bins, len(hosts)), counts, background, noise, *exact)
