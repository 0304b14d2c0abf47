"""From stacked counts to the satellites' mass function and quenched fraction (Paper II, Equations 2 and 3)."""

from typing import NamedTuple

import numpy as np
from astropy.stats import binom_conf_interval
from astropy.table import Table
from numpy.typing import ArrayLike
from scipy.special import ndtr

from analysis_lib.quenching.classifier import is_quenched

MASS_EDGES = (7.0, 7.5, 8.0, 8.5, 9.0, 9.5, 10.0, 10.5, 11.0, 11.5)  # log10(Msun)
RADII = (15.0, 200.0, 400.0, 600.0, 800.0, 1000.0)  # proper kpc
MIN_SIGNAL_TO_NOISE = 3.0
MIN_TRAINING = 5  # galaxies of each class in a bin
MIN_CONTRAST = 0.2  # the two recalls must sum to 1 plus this


def checked_mass_edges(mass_edges: ArrayLike) -> np.ndarray:
    """`mass_edges` as an array, if they can be the edges of bins in log10(Msun)."""
    edges = np.asarray(mass_edges, float)
    if edges.size < 2 or not (np.all(np.diff(edges) > 0.099) and edges[0] >= 6 and edges[-1] <= 12.5):
        raise ValueError(f"mass_edges is {edges.tolist()}: give two or more from 6 to 12.5, rising by 0.1 or more")
    return edges


class Stack(NamedTuple):
    """Counts summed over the hosts of each mass bin. Class 0 is star-forming and class 1 is quenched."""

    mass_edges: np.ndarray
    radii: np.ndarray
    n_hosts: np.ndarray  # (bins,)
    counts: np.ndarray  # around the hosts, (annuli, bins, classes)
    background: np.ndarray  # expected without satellites, in the same shape
    noise: np.ndarray  # (draws, annuli, bins, classes); summed over draws, products give the background's covariance
    response: np.ndarray  # counted for each true satellite, (bins, counted class, true class)
    n_training: np.ndarray  # (bins, classes)

    def between(self, inner: float, outer: float) -> tuple[np.ndarray, np.ndarray]:
        """The excess over the background (bins, classes), and its noise draws, between two of the radii (kpc)."""
        if not (inner in self.radii and outer in self.radii and inner < outer):
            raise ValueError(f"{inner:g} to {outer:g} kpc is not a range between the radii {self.radii.tolist()}")
        annuli = (self.radii[:-1] >= inner) & (self.radii[1:] <= outer)
        return (self.counts - self.background)[annuli].sum(axis=0), self.noise[:, annuli].sum(axis=1)

    def separable(self) -> np.ndarray:
        """True for each bin in which the classifier tells the classes apart well enough to be corrected."""
        return np.linalg.det(self.response) > MIN_CONTRAST * self.response.sum(axis=1).prod(axis=1)

    def correction(self) -> np.ndarray:
        """The matrices that turn counted classes into true ones; the identity where there is none."""
        return np.linalg.inv(np.where(self.separable()[:, None, None], self.response, np.eye(2)))


def _bins(edges: np.ndarray) -> Table:
    return Table({"log_mass_lo": edges[:-1], "log_mass_hi": edges[1:]}, units=["dex(solMass)"] * 2)


def _totals(stack: Stack, inner: float, outer: float) -> tuple[np.ndarray, np.ndarray]:
    """The number of satellites in each bin, and the covariance of those numbers."""
    (excess, noise), weights = stack.between(inner, outer), stack.correction().sum(axis=1)
    draws = (noise * weights).sum(axis=-1)
    return (excess * weights).sum(axis=1), draws.T @ draws + np.diag((excess * weights**2).sum(axis=1).clip(0))


def mass_function(stack: Stack, *, radius: float = 400.0, inner: float = RADII[0]) -> Table:
    """Satellites per host from `inner` to `radius` (kpc): `n` in each bin, and `cumulative` above its lower edge.

    Errors hold the background's scatter and the satellites' shot noise. A bin with no complete host is NaN.
    """
    total, covariance = _totals(stack, inner, radius)
    per_host = np.where(stack.n_hosts > 0, 1 / np.maximum(stack.n_hosts, 1), np.nan)
    above = np.triu(np.tile(np.nan_to_num(per_host), (len(total), 1)))
    table, blank = _bins(stack.mass_edges), 0 * per_host
    table["n"], table["n_error"] = total * per_host, np.sqrt(np.diag(covariance)) * per_host
    table["cumulative"] = above @ total + blank
    table["cumulative_error"] = np.sqrt(np.diag(above @ covariance @ above.T)) + blank
    table["n_hosts"] = stack.n_hosts
    return table


def _fieller(excess: np.ndarray, noise: np.ndarray, response: np.ndarray, n_training: np.ndarray) -> np.ndarray:
    """The quenched fraction f, and the range of f for which N_q - f N is within one standard deviation of its best."""
    trial = np.linspace(0, 1, 2001)
    correction = np.linalg.inv(response)
    true = correction @ excess
    weights = np.column_stack([-trial, 1 - trial]) @ correction  # N_q - f N is weights @ excess
    satellites = max(true.sum(), 0) * np.column_stack([1 - trial, trial])
    variance = (weights @ (noise.T @ noise) * weights).sum(axis=1) + (weights**2 * (satellites @ response.T)).sum(
        axis=1
    )
    # Each class's rate of misclassification is known only as well as its training galaxies allow.
    found = response.sum(axis=0)
    wrong = response[[1, 0], [0, 1]] / found + 1 / (n_training + 2)
    doubt = wrong * (1 - wrong).clip(0.5) / (n_training + 1)
    variance += np.diff(weights)[:, 0] ** 2 * ((satellites * found) ** 2 @ doubt)
    misfit = (weights @ excess) ** 2 / (variance + 1e-12)
    best = np.clip(true[1] / true.sum(), 0, 1) if true.sum() > 0 else np.nan
    allowed = trial[misfit <= misfit.min() + 1] if true.sum() > 0 else trial
    return np.array([best, np.fmin(allowed[0], best), np.fmax(allowed[-1], best)])


def _deboosted(excess: np.ndarray, noise: np.ndarray, response: np.ndarray, signal_to_noise: float) -> np.ndarray:
    """Take off what luck added. A bin that only just passes the threshold has more often than not been helped over it
    by the background, whose colours are not the satellites'. The mean help is that of a Gaussian cut at the threshold.
    """
    margin, weights = signal_to_noise - MIN_SIGNAL_TO_NOISE, np.linalg.inv(response).sum(axis=0)
    if margin < 0:
        return excess
    boost = 0.0  # in units of the total's error
    for _ in range(2):  # the margin itself was boosted; more rounds would add more scatter than they remove bias
        boost = np.exp(-0.5 * (margin - boost) ** 2) / np.sqrt(2 * np.pi) / ndtr(margin - boost)
    return excess - boost * noise.T @ (noise @ weights) * signal_to_noise / (weights @ excess)


def quenched_fraction(stack: Stack, *, radius: float = 400.0) -> Table:
    """The quenched fraction of satellites within `radius` (kpc), corrected for misclassification.

    Returns
    -------
    Table
        For each mass bin: `f_q` with its 68% interval `f_q_lo` to `f_q_hi`, `n_hosts`, whether the bin is
        `constrained`, the `n_satellites` with their `signal_to_noise`, and a `status` in words.
    """
    (excess, noise), (total, covariance) = stack.between(stack.radii[0], radius), _totals(stack, stack.radii[0], radius)
    signal_to_noise = total / np.sqrt(np.diag(covariance) + 1e-12)
    problems = {
        "the training set does not reach this mass": stack.n_training.min(axis=1) < MIN_TRAINING,
        "no host is complete at this mass": stack.n_hosts == 0,
        "the colours do not separate the classes": ~stack.separable(),
        "too few satellites above the background": signal_to_noise < MIN_SIGNAL_TO_NOISE,
    }
    estimates = np.tile([np.nan, 0.0, 1.0], (len(total), 1))
    deboost = np.isfinite(stack.n_training).all()  # the paper's recipe takes its labels and counts as they come
    for k in np.flatnonzero(stack.separable()):
        counts = _deboosted(excess[k], noise[:, k], stack.response[k], signal_to_noise[k]) if deboost else excess[k]
        estimates[k] = _fieller(counts, noise[:, k], stack.response[k], stack.n_training[k])
    table, status = _bins(stack.mass_edges), np.select(list(problems.values()), list(problems), "constrained")
    table["f_q"], table["f_q_lo"], table["f_q_hi"] = estimates.T
    table["n_hosts"], table["constrained"] = stack.n_hosts, status == "constrained"
    table["n_satellites"], table["signal_to_noise"], table["status"] = total, signal_to_noise, status
    return table


def spectroscopic_fraction(members: Table, *, mass_edges: ArrayLike = MASS_EDGES) -> Table:
    """The quenched fraction of galaxies with `log_mass` and `log_ssfr`, with its 68% Wilson interval."""
    edges, members = checked_mass_edges(mass_edges), members[np.isfinite(members["log_ssfr"] + members["log_mass"])]
    n, quenched = (np.histogram(members["log_mass"][rows], edges)[0] for rows in (slice(None), is_quenched(members)))
    table = _bins(edges)
    table["f_q"] = np.where(n > 0, quenched / np.maximum(n, 1), np.nan)
    table["f_q_lo"], table["f_q_hi"] = np.where(n > 0, binom_conf_interval(quenched, np.maximum(n, 1)), np.nan)
    table["n_satellites"] = n
    return table
