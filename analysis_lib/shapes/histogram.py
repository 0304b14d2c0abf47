"""Measured axis ratios as a histogram, and the chance that a true b/a lands in each of its bins."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from analysis_lib.shapes.grid import FINE_EDGES, view_table

BIN_WIDTH = 0.03
ROUNDINGS = (0.1, 0.05, 0.04, 0.025, 0.02, 0.01, 0.005, 0.002, 0.001)
STRAYS = 1e-4  # the share of galaxies allowed any b/a, so that one failed fit cannot drag a whole population
SMALLEST_ERROR = 1e-3


@dataclass(frozen=True)
class Sample:
    """The galaxies that can be used: b/a, its error and a weight for each. `kept` marks them in the input."""

    axis_ratios: np.ndarray
    errors: np.ndarray
    weights: np.ndarray
    kept: np.ndarray


def as_column(values: ArrayLike, name: str, size: int | None = None) -> np.ndarray:
    """One float per galaxy, with NaN for masked entries. Given `size`, a single number stands for all."""
    column: np.ndarray = np.array(np.ma.filled(np.ma.asarray(values, dtype=float), np.nan))
    if size is not None and column.ndim == 0:
        return np.full(size, column)
    if column.ndim != 1 or size not in (None, column.size):
        raise ValueError(f"{name} has shape {column.shape}, not ({size or 'n'},): give one value per galaxy.")
    return column


def clean_sample(axis_ratios: ArrayLike, errors: ArrayLike | None, weights: ArrayLike | None) -> Sample:
    """Refuse impossible values, and drop the galaxies with a missing value or no weight."""
    q = as_column(axis_ratios, "axis_ratios")
    sigma = as_column(0 if errors is None else errors, "errors", q.size)
    weight = as_column(1 if weights is None else weights, "weights", q.size)
    for name, values, bad, rule in [
        ("axis ratios b/a", q, (q <= 0) | (q > 1), "outside (0, 1]"),
        ("errors", sigma, (sigma < 0) | np.isinf(sigma), "negative or infinite"),
        ("weights", weight, (weight < 0) | np.isinf(weight), "negative or infinite"),
    ]:
        if (bad := bad & ~np.isnan(q)).any():
            found = f"{bad.sum()} of {q.size} {name} are {rule}, such as {values[bad][0]:g}"
            raise ValueError(f"{found}: correct them, or mark missing values with NaN.")
    kept = ~np.isnan(q + sigma) & (weight > 0)
    if not kept.any():
        raise ValueError(f"The sample is empty: none of its {q.size} rows has a b/a, an error and a weight above zero.")
    return Sample(q[kept], sigma[kept], weight[kept] / weight[kept].max(), kept)


def choose_edges(sample: Sample) -> np.ndarray:
    """Bin edges from 0 to 1 that rounding, a cap or a floor cannot move a galaxy across.

    Edges lie midway between rounded values. Where galaxies tie at the highest or lowest b/a, the last bin takes all
    beyond it, and is wide enough that it no longer matters whether stray values were clipped or folded back.
    """
    q = sample.axis_ratios
    inner = q[(q > q.min()) & (q < q.max())]
    step = next((s for s in ROUNDINGS if np.sum(abs(inner - s * np.round(inner / s)) < 1e-6) > 0.9 * inner.size), 0.01)
    edges = np.arange(1 + step / 2, 0, -step * max(1, round(BIN_WIDTH / step)))[:0:-1]
    reach = min(2 * np.median(sample.errors), 0.25)
    low = max(q.min() + 1e-6, reach) if np.sum(q < q.min() + 1e-7) > 1 else 0
    high = min(q.max() - 1e-6, 1 - reach) if np.sum(q > q.max() - 1e-7) > 1 else 1
    if low >= high:
        raise ValueError(f"All {q.size} axis ratios are close to {q[0]:g}: give values measured for each galaxy.")
    return np.concatenate([[0], edges[(edges > low) & (edges < high)], [1]])


def log_slope(values: np.ndarray, axis_ratios: np.ndarray) -> float:
    """How fast ln(values) changes with b/a. It shrinks to zero where few galaxies cannot tell."""
    offset = axis_ratios - axis_ratios.mean()
    return float(offset @ np.log(values) / (offset @ offset + 1))


def response(edges: np.ndarray, errors: ArrayLike) -> np.ndarray:
    """The chance that each fine bin of true b/a is measured in each bin, with values folded back at 0 and 1.

    `errors` is one Gaussian error, or equally likely errors with shape (n, fine bins).
    """
    sigma = np.clip(np.atleast_2d(errors), SMALLEST_ERROR, 0.5)[..., None]
    true = (FINE_EDGES[1:] + FINE_EDGES[:-1])[:, None] / 2
    below = ndtr((edges - true) / sigma) - ndtr((-edges - true) / sigma) + ndtr((edges - 2 + true) / sigma)
    chance = np.diff(below.mean(axis=0))
    return (1 - STRAYS) * chance / chance.sum(axis=1, keepdims=True) + STRAYS * np.diff(edges)


class Histogram:
    """A sample's weighted counts in bins of b/a, and what a model needs to predict them.

    Errors and weights may both depend on b/a. The errors' trend goes into `response`. The weights' trend is a
    `selection` that multiplies the model, and what is left of them is scaled to the effective number of galaxies.
    """

    def __init__(self, sample: Sample) -> None:
        q, errors = sample.axis_ratios, np.maximum(sample.errors, SMALLEST_ERROR)
        self.edges = choose_edges(sample)
        self.bins = np.digitize(q, self.edges[1:-1])
        self.selection = np.exp(-log_slope(sample.weights, q) * (self.edges[1:] + self.edges[:-1]) / 2)
        weights = sample.weights * self.selection[self.bins]
        self.weights = weights * weights.sum() / (weights @ weights)
        self.counts = np.bincount(self.bins, self.weights, self.edges.size - 1)

        slope = log_slope(errors, q)
        levels = (np.arange(32) + 0.5) / 32 if np.ptp(errors) else [0.5]
        typical = np.quantile(errors * np.exp(-slope * q), levels, weights=sample.weights, method="inverted_cdf")
        self.response = response(self.edges, np.outer(typical, np.exp(slope * FINE_EDGES[1:])))
        self.table = (view_table() @ self.response).astype(np.float32)

    @property
    def density(self) -> np.ndarray:
        """The weighted distribution of b/a, with unit area."""
        totals = self.counts / self.selection
        return totals / totals.sum() / np.diff(self.edges)

    def log_likelihood(self, chances: np.ndarray) -> np.ndarray:
        """The Poisson likelihood (Equation 6), up to a constant, of each row of chances per bin."""
        expected = chances * self.selection
        return np.log(expected / expected.sum(axis=1, keepdims=True)) @ self.counts
