"""What a fit gives: draws of a population's shapes, and a verdict on the model behind them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from astropy.table import Table

from analysis_lib.shapes.goodness import REJECTED_BELOW
from analysis_lib.shapes.grid import ALLOWED, cell_weights, population_means
from analysis_lib.shapes.histogram import Histogram, PublishedHistogram
from analysis_lib.shapes.mixture import Mixtures

PARAMETERS = ("mu_b", "mu_c", "sigma_b", "sigma_c")
QUANTITIES = ("mean_b", "mean_c", "prolate_share", "oblate_share", "spheroidal_share", "failed_share")
SMALL = 700  # the fewest galaxies that Kado-Fong et al. (2020) fit


@dataclass(frozen=True, repr=False)
class Posterior:
    """Draws of a population's shapes, with the histogram to which they were fitted and the test of that fit.

    The means, shares and predictions come from the reported model: one Gaussian, or two if one was rejected.

    Attributes
    ----------
    chain : ndarray, shape (steps, walkers, parameters)
        mu_B, mu_C, sigma_B and sigma_C of the one Gaussian after burn-in, then any further parameters of the model.
    acceptance, autocorrelation : float
        The chain's share of moves accepted, and its longest autocorrelation time in steps.
    converged : bool
        Whether the sampler explored the posterior. It says nothing of whether the model `fits`.
    best_fit : float
        The highest log-likelihood of the histogram among the one Gaussian's draws, for comparing models of one sample.
    fit_probability, gaussian_probability : float
        The chance of so poor a fit if the reported model were right, and the same for the one Gaussian.
    cut : (float, float) or None
        The limits of b/a at which the catalogue seems to have been cut, if they were not given. The draws then assume
        those limits, and `fits` is false until they are given.
    """

    chain: np.ndarray
    acceptance: float
    autocorrelation: float
    converged: bool
    best_fit: float
    fit_probability: float
    gaussian_probability: float
    mixtures: Mixtures
    histogram: Histogram | PublishedHistogram
    cut: tuple[float, float] | None = None

    @property
    def edges(self) -> np.ndarray:
        """The bins of b/a."""
        return self.histogram.edges

    @property
    def density(self) -> np.ndarray:
        """The observed, weighted density of b/a in each bin."""
        return self.histogram.density

    @property
    def n_galaxies(self) -> int:
        """The galaxies used. Like the other counts, it is zero for a published histogram."""
        sample = self.histogram.sample
        return sample.axis_ratios.size if sample else 0

    @property
    def n_outside(self) -> int:
        """The galaxies dropped for a b/a beyond the limits."""
        return self.histogram.sample.n_outside if self.histogram.sample else 0

    @property
    def n_missing(self) -> int:
        """The galaxies dropped for a missing value or no weight."""
        sample = self.histogram.sample
        return sample.kept.size - self.n_galaxies - self.n_outside if sample else 0

    @property
    def n_effective(self) -> float:
        """How many galaxies of equal weight the sample is worth."""
        return float(self.histogram.counts.sum()) if isinstance(self.histogram, Histogram) else 0.0

    @property
    def n_populations(self) -> int:
        """How many Gaussians the reported model has."""
        return self.mixtures.shares.shape[1]

    @property
    def fits(self) -> bool:
        """Whether the reported model reproduces the histogram: a `fit_probability` of at least 0.02."""
        return self.fit_probability >= REJECTED_BELOW

    @property
    def small(self) -> bool:
        """Whether the sample is worth under 700 galaxies, so that the prior shapes the spreads and the test is weak."""
        return 0 < round(self.n_effective) < SMALL

    @property
    def status(self) -> str:
        """The verdict in words. It starts with "fitted" only if the model fits and the sampler converged."""
        if self.cut:
            ends = " and ".join(f"{end:.2f}" for end in self.cut if 0 < end < 1)
            verdict = f"looks cut at b/a = {ends}: give limits"
        elif not self.fits:
            verdict = "no model fits" if self.n_populations == 2 else "one population does not fit"
        elif not self.converged:
            verdict = "not converged"
        else:
            verdict = "fitted" if self.n_populations == 1 else "fitted: two populations"
        return f"{verdict}; small sample" if self.small else verdict

    @cached_property
    def _means(self) -> np.ndarray:
        return self.mixtures.mean_of(lambda populations: population_means(populations).T).T

    @property
    def mean_b(self) -> np.ndarray:
        """Draws of the population's mean B/A. The cut to C <= B <= A makes it differ from mu_B."""
        return self._means[0]

    @property
    def mean_c(self) -> np.ndarray:
        """Draws of the population's mean C/A."""
        return self._means[1]

    @property
    def prolate_share(self) -> np.ndarray:
        """Draws of the share of galaxies with B/A < 1 - C/A."""
        return self._means[2]

    @property
    def oblate_share(self) -> np.ndarray:
        """Draws of the share of galaxies that are not prolate and have C/A < 0.5."""
        return self._means[3]

    @property
    def spheroidal_share(self) -> np.ndarray:
        """Draws of the share of galaxies with C/A > 0.5."""
        return self._means[4]

    @property
    def failed_share(self) -> np.ndarray:
        """Draws of the share of b/a that are failed measurements. The means and the other shares leave them out."""
        return self.mixtures.failed.sum(axis=1)

    def draws(self, n: int | None = None) -> np.ndarray:
        """The chain as rows of parameters: all of them, or `n` spread evenly through it."""
        flat = self.chain.reshape(-1, self.chain.shape[-1])
        return flat if n is None else flat[np.linspace(0, len(flat) - 1, n).astype(int)]

    def draws_table(self, n: int = 1000) -> Table:
        """`n` draws of the means and the shares, one to a row."""
        rows = np.linspace(0, len(self.mean_c) - 1, n).astype(int)
        return Table({name: getattr(self, name)[rows] for name in QUANTITIES})

    def predict(self, n: int = 200) -> np.ndarray:
        """The density of b/a in each bin, for each of `n` draws."""
        return self.mixtures.thinned(n).chances(self.histogram.table, self.histogram.failures) / np.diff(self.edges)

    def plane(self) -> np.ndarray:
        """The share of galaxies in each (B/A, C/A) cell of `CELLS`, averaged over the posterior."""
        mixtures = self.mixtures.thinned(500)
        along_b, along_c = cell_weights(mixtures.populations.reshape(-1, 4))
        totals = np.sum(along_b @ ALLOWED * along_c, axis=1)
        weights = mixtures.shares.ravel() / totals / len(mixtures.shares)
        shares = (along_b.T * weights) @ along_c * ALLOWED
        return np.vstack([shares[:-2], shares[-2:].sum(axis=0)])  # exactly oblate shapes join the last cell

    def summary(self) -> dict[str, Any]:
        """The counts, the medians with the half-widths of their 68% intervals (`mean_c_error`, ...) and the verdict."""
        row = {name: getattr(self, name) for name in ("n_galaxies", "n_missing", "n_outside", "n_effective")}
        for name in QUANTITIES:
            row |= median_and_error(name, getattr(self, name))
        for name, draws in zip(PARAMETERS, self.draws().T[:4], strict=True):
            row |= median_and_error(name, draws)
        verdict = ("converged", "fits", "fit_probability", "gaussian_probability", "n_populations", "status")
        return row | {name: getattr(self, name) for name in verdict}

    def __repr__(self) -> str:
        return (
            "Posterior(mean B/A {mean_b:.3f} ± {mean_b_error:.3f}, mean C/A {mean_c:.3f} ± {mean_c_error:.3f}, "
            "{n_galaxies} galaxies, {n_missing} missing, {status})"
        ).format(**self.summary())


def median_and_error(name: str, draws: np.ndarray) -> dict[str, float]:
    """The median under `name`, and half the width of the central 68% under `name_error`."""
    low, median, high = np.percentile(draws, [16, 50, 84]).tolist()
    return {name: median, f"{name}_error": (high - low) / 2}
