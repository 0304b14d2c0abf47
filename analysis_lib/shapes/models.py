"""Two more fits on the same grid and sampler: a published histogram, and shapes together with sizes."""

import numpy as np
from numpy.typing import ArrayLike

from analysis_lib.shapes.grid import CELL_C, NARROWEST, average, view_table
from analysis_lib.shapes.histogram import Histogram, as_column, clean_sample, response
from analysis_lib.shapes.posterior import Posterior, make_posterior, sample_shapes


def fit_histogram(density: ArrayLike, density_errors: ArrayLike, *, errors: float = 0.0, seed: int = 0) -> Posterior:
    """Infer shapes from a published distribution of b/a, by least squares.

    Parameters
    ----------
    density, density_errors : array_like
        The density of b/a, with unit area, in equal bins from 0 to 1, and its Gaussian error in each.
    errors : float
        The error of one galaxy's b/a.
    """
    observed = as_column(density, "density")
    sigma = as_column(density_errors, "density_errors", observed.size)
    if not (np.all(sigma > 0) and 0.9 < observed.mean() < 1.1):
        found = f"The histogram has an area of {observed.mean():g} and a smallest error of {sigma.min():g}"
        raise ValueError(f"{found}: give a density with an area of 0.9 to 1.1 and errors above zero.")
    edges = np.linspace(0, 1, observed.size + 1)
    table = view_table() @ response(edges, errors)

    def log_likelihood(parameters: np.ndarray) -> np.ndarray:
        return -0.5 * np.sum(((average(table, parameters) * observed.sum() - observed) / sigma) ** 2, axis=1)

    return Posterior(*sample_shapes(log_likelihood, seed=seed), edges, observed, table)


def infer_shapes_and_sizes(
    axis_ratios: ArrayLike,
    sizes: ArrayLike,
    *,
    errors: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    seed: int = 0,
) -> Posterior:
    """Fit a population in which thickness C/A is correlated with the length of the long axis, A.

    The chain has seven parameters: those of `infer_shapes`, then the mean and spread of log10 A and its correlation
    with C/A. The covariance is that correlation times sigma_A and sigma_C. In each bin of b/a the logarithms of the
    sizes are taken as Gaussian, with the mean and variance that projection gives them.

    Parameters
    ----------
    sizes : array_like
        Projected semi-major axes, such as r_eff in kpc. The other arguments are those of `infer_shapes`.
    """
    q = as_column(axis_ratios, "axis_ratios")
    size = as_column(sizes, "sizes", q.size)
    if (bad := (size <= 0) | np.isinf(size)).any():
        raise ValueError(f"A size of {size[bad][0]:g} is not positive and finite: mark missing values with NaN.")
    galaxies = clean_sample(np.where(np.isnan(size), np.nan, q), errors, weights)
    histogram, x = Histogram(galaxies), np.log10(size[galaxies.kept])
    if x.std() < 0.01:
        raise ValueError(f"The sizes spread by {x.std():.3f} dex, under 0.01: use infer_shapes for such a sample.")
    n, sum_x, sum_xx = (np.bincount(histogram.bins, histogram.weights * x**k, histogram.counts.size) for k in range(3))
    p, s, ss = (view_table(power) @ histogram.response for power in range(3))  # s is log10(a/A), the foreshortening
    c = CELL_C[..., None]
    table = np.dstack([p, c * p, c * c * p, s, ss, c * s]).astype(np.float32)

    def log_likelihood(parameters: np.ndarray) -> np.ndarray:
        _, mu_c, _, sigma_c, mu_a, sigma_a, correlation = parameters.T[..., None]
        moments = average(table, parameters).reshape(len(parameters), 6, -1).swapaxes(0, 1)
        c, cc, s, ss, cs = moments[1:] / moments[0]
        slope = correlation * sigma_a / np.maximum(sigma_c, NARROWEST)
        mean = mu_a + slope * (c - mu_c) + s
        projected = slope**2 * (cc - c * c) + 2 * slope * (cs - c * s) + ss - s * s
        variance = np.maximum(sigma_a**2 * (1 - correlation**2) + projected, 1e-6)
        chi_squared = (sum_xx - 2 * mean * sum_x + n * mean**2) / variance
        return histogram.log_likelihood(moments[0]) - 0.5 * np.sum(chi_squared + n * np.log(variance), axis=1)

    bounds = [(x.mean() - 1, x.mean() + 1), (0, 3 * x.std()), (-1, 1)]
    return make_posterior(sample_shapes(log_likelihood, bounds=bounds, seed=seed), galaxies, histogram)
