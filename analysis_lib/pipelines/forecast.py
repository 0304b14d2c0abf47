"""How well a deeper survey, or one with more hosts, would measure the quenched fraction."""

import copy

import numpy as np

from analysis_lib.mocks.galaxies import flux_limited
from analysis_lib.quenching import Labeller, Noise, angular_edges, annulus_areas

REDSHIFTS = np.arange(0.025, 0.1, 0.01)
AREA = 0.3  # square degrees of simulated background at r = 25.5, and more where it is shallower
CLUMPING = 2.0  # the background's variance over Poisson's, once the local density is subtracted


def error_for_one_host(
    labeller: Labeller, depth: float, mass_edges: np.ndarray, satellites: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The error of f_q in each bin, times the square root of the number of hosts; infinite where none is complete.

    Hosts fill the volume from redshift 0.02 to 0.1, and have this many `satellites` in each bin within 400 kpc, half
    of them quenched. The survey is cut at r = `depth`, where its errors are 0.05 mag.
    """
    area, labeller = AREA * 2 ** (25.5 - depth), copy.copy(labeller)
    sky, labeller.noise = flux_limited(area, depth, 1.2, rng, depth=depth), Noise(depth)
    used = labeller.complete(REDSHIFTS, mass_edges, depth) * (REDSHIFTS**2 / np.sum(REDSHIFTS**2))[:, None]
    apertures = annulus_areas(angular_edges([15, 400], REDSHIFTS)) / area
    background = apertures * [np.histogram(labeller(sky, redshift)[2], mass_edges)[0] for redshift in REDSHIFTS]
    signal, noise = satellites * used.sum(axis=0), CLUMPING * np.sum(used * background, axis=0)
    return np.where(signal > 0, 0.5 * np.sqrt(signal + noise) / np.maximum(signal, 1e-9), np.inf)
