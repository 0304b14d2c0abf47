"""The posterior of a population's shapes, given its axis ratios on the sky."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from analysis_lib.shapes.grid import ALLOWED, average, cell_weights, log_prior, population_means
from analysis_lib.shapes.histogram import Histogram, Sample, clean_sample
from analysis_lib.shapes.sampler import LogDensity, Run, sample

PARAMETERS = ("mu_b", "mu_c", "sigma_b", "sigma_c")
PRIOR_LOW, PRIOR_HIGH = np.zeros(4), np.array([1, 1, 0.5, 0.5])


@dataclass(frozen=True, repr=False)
class Posterior:
    """Draws of a population's shape parameters, with the histogram to which they were fitted.

    Attributes
    ----------
    chain : ndarray, shape (steps, walkers, parameters)
        mu_B, mu_C, sigma_B and sigma_C after burn-in, followed by any further parameters of the model.
    acceptance, autocorrelation, converged
        The share of moves accepted, the longest autocorrelation time in steps, and whether the chain can be trusted.
    best_fit : float
        The highest log-likelihood among the last draws, for comparing models of one sample.
    edges, density : ndarray
        The bins of b/a and the observed, weighted density in each.
    table : ndarray
        The chance of each of those bins in each cell of shapes, measurement errors included.
    n_galaxies, n_missing, n_effective
        The galaxies used, those dropped (a missing value or no weight), and how many of equal weight they are worth.
    """

    chain: np.ndarray
    acceptance: float
    autocorrelation: float
    converged: bool
    best_fit: float
    edges: np.ndarray
    density: np.ndarray
    table: np.ndarray
    n_galaxies: int = 0
    n_missing: int = 0
    n_effective: float = 0.0

    def draws(self, n: int | None = None) -> np.ndarray:
        """The chain as rows of parameters: all of them, or `n` spread evenly through it."""
        flat = self.chain.reshape(-1, self.chain.shape[-1])
        return flat if n is None else flat[np.linspace(0, len(flat) - 1, n).astype(int)]

    @cached_property
    def _means(self) -> np.ndarray:
        return population_means(self.draws())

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
    def effective_samples(self) -> float:
        """How many independent draws the chain is worth."""
        return len(self.draws()) / max(self.autocorrelation, 1)

    def predict(self, n: int = 200) -> np.ndarray:
        """The density of b/a in each bin, for each of `n` draws."""
        return average(self.table, self.draws(n)) / np.diff(self.edges)

    def plane(self) -> np.ndarray:
        """The share of galaxies in each (B/A, C/A) cell of `CELLS`, averaged over the posterior."""
        along_b, along_c = cell_weights(self.draws(500))
        total = np.sum(along_b @ ALLOWED * along_c, axis=1, keepdims=True)
        shares = (along_b / total).T @ along_c * ALLOWED / len(total)
        return np.vstack([shares[:-2], shares[-2:].sum(axis=0)])

    def summary(self) -> dict[str, float]:
        """Medians and half-widths of the 68% intervals (`mean_c`, `mean_c_error`, ...), counts and `converged`."""
        row: dict[str, float] = {
            "n_galaxies": self.n_galaxies,
            "n_missing": self.n_missing,
            "n_effective": self.n_effective,
        }
        names = ("mean_b", "mean_c", "prolate_share", *PARAMETERS)
        for name, draws in zip(names, [*self._means, *self.draws().T[:4]], strict=True):
            low, row[name], high = np.percentile(draws, [16, 50, 84]).tolist()
            row[f"{name}_error"] = (high - low) / 2
        return row | {"converged": self.converged}

    def __repr__(self) -> str:
        return (
            "Posterior(mean B/A {mean_b:.3f} ± {mean_b_error:.3f}, mean C/A {mean_c:.3f} ± {mean_c_error:.3f}, "
            "{n_galaxies} galaxies, {n_missing} missing, converged={converged})"
        ).format(**self.summary())


def make_posterior(run: Run, galaxies: Sample, histogram: Histogram) -> Posterior:
    counts = galaxies.axis_ratios.size, int(np.sum(~galaxies.kept)), float(histogram.counts.sum())
    return Posterior(*run, histogram.edges, histogram.density, histogram.table, *counts)


def sample_shapes(
    log_likelihood: LogDensity,
    *,
    seed: int,
    oblate: bool = False,
    bounds: ArrayLike = (),
    walkers: int = 64,
    steps: int | None = None,
) -> Run:
    """Sample within the limits of Equations 7-9, and within the (low, high) `bounds` of any further parameters."""
    low, high = np.vstack([np.column_stack([PRIOR_LOW, PRIOR_HIGH]), np.reshape(bounds, (-1, 2))]).T
    free = [1, 3] if oblate else list(range(len(low)))

    def unpack(points: np.ndarray) -> np.ndarray:
        """Walkers move in mu_C / mu_B, which turns the prior's triangle into a square."""
        parameters = np.zeros((*points.shape[:-1], len(low)))
        parameters[..., 0] = 1
        parameters[..., free] = points
        parameters[..., 1] *= parameters[..., 0]
        return parameters

    def log_density(points: np.ndarray) -> np.ndarray:
        parameters = unpack(points)
        return log_likelihood(parameters) + (0 if oblate else log_prior(parameters) + np.log(parameters[:, 0] + 1e-300))

    run = sample(log_density, low[free], high[free], seed=seed, walkers=walkers, steps=steps)
    if not run.converged:
        warnings.warn(
            f"The shapes have not converged after {len(run.chain)} steps (autocorrelation time "
            f"{run.autocorrelation:.0f}): ask for more steps before trusting the intervals.",
            stacklevel=3,
        )
    chain = unpack(run.chain)
    return run._replace(chain=chain, best_fit=float(max(log_likelihood(step).max() for step in chain[-50::5])))


def infer_shapes(
    axis_ratios: ArrayLike,
    *,
    errors: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    seed: int = 0,
    oblate: bool = False,
    walkers: int = 64,
    steps: int | None = None,
) -> Posterior:
    """Infer the distribution of B/A and C/A from the axis ratios of randomly oriented galaxies.

    The population is two Gaussians cut to 0 < C <= B <= A, with a prior that is flat in its means and spreads.
    Rounded, capped and floored values are recognised and allowed for. Spreads under 0.01 are not resolved.

    Parameters
    ----------
    axis_ratios : array_like
        Measured b/a in (0, 1]. Galaxies with a missing (NaN or masked) value, error or weight are dropped and counted.
    errors : float or array_like, optional
        The Gaussian error of b/a, for all galaxies or for each. Without it the values are taken as exact.
    weights : array_like, optional
        Such as 1/Vmax, in any unit. They are scaled to the effective number of galaxies.
    seed : int
        The same seed gives the same chain.
    oblate : bool
        Hold every galaxy at B = A.
    walkers, steps : int
        The size of the chain. By default it runs until it has converged. It warns if it has not.
    """
    galaxies = clean_sample(axis_ratios, errors, weights)
    histogram = Histogram(galaxies)

    def log_likelihood(parameters: np.ndarray) -> np.ndarray:
        return histogram.log_likelihood(average(histogram.table, parameters))

    run = sample_shapes(log_likelihood, oblate=oblate, seed=seed, walkers=walkers, steps=steps)
    return make_posterior(run, galaxies, histogram)
