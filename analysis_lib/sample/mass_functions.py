"""Stellar mass functions: measured from weighted galaxies, and as published."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Schechter(NamedTuple):
    """One or more Schechter functions that share a knee: log10 of its mass, and each one's density and slope."""

    log_knee: float
    densities: tuple[float, ...]
    slopes: tuple[float, ...]


# The knee and the first component are in the paper's abstract; the second component is as others quote it.
WRIGHT_2017 = Schechter(10.78, (2.93e-3, 0.63e-3), (-0.62, -1.50))  # densities in Mpc^-3
# Not confirmed against the paper. Only its shape is used, so its density is arbitrary.
PANTER_2007 = Schechter(11.002, (1.0,), (-1.222,))


def schechter(log_mass: ArrayLike, fit: Schechter = WRIGHT_2017) -> np.ndarray:
    """Galaxies per Mpc^3 per dex at `log_mass` (log10 of solar masses)."""
    x = 10 ** (np.asarray(log_mass, dtype=float) - fit.log_knee)
    return np.log(10) * np.exp(-x) * sum(d * x ** (s + 1) for d, s in zip(fit.densities, fit.slopes, strict=True))


def binned_schechter(edges: ArrayLike, fit: Schechter = WRIGHT_2017) -> np.ndarray:
    """The mean of a Schechter function in each bin of log mass, normalised like `mass_function`."""
    edges = np.asarray(edges, dtype=float)
    log_mass = np.linspace(edges[:-1], edges[1:], 50)
    counts = np.trapezoid(schechter(log_mass, fit), log_mass, axis=0)
    return counts / counts.sum() / np.diff(edges)


def mass_function(log_mass: ArrayLike, weights: ArrayLike, edges: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The share of galaxies per dex in each bin, which integrates to 1 over the bins, and its Poisson error.

    The error is that of the bin's own galaxies. That of the normalisation, common to all bins, is left out.
    """
    log_mass, weights, edges = (np.asarray(values, dtype=float) for values in (log_mass, weights, edges))
    counts, variance = (np.histogram(log_mass, edges, weights=weights**power)[0] for power in (1, 2))
    if not counts.sum() > 0:
        raise ValueError(f"The weights between log mass {edges[0]:g} and {edges[-1]:g} sum to {counts.sum()}, not > 0")
    scale = counts.sum() * np.diff(edges)
    return counts / scale, np.sqrt(variance) / scale
