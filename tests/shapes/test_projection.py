import numpy as np
import pytest
from scipy.stats import kstest

from analysis_lib import shapes
from analysis_lib.shapes import grid
from analysis_lib.shapes.grid import FINE_EDGES, average, log_prior, view_table


@pytest.mark.parametrize("seed", range(20))
def test_projection_agrees_with_the_projected_inertia_tensor(seed):
    rng = np.random.default_rng(seed)
    c, b = np.sort(rng.uniform(0.02, 1, 2))
    (theta,), (phi,) = shapes.random_views(1, rng)
    sight = np.array([np.sin(theta) * np.sin(phi), np.sin(theta) * np.cos(phi), np.cos(theta)])
    flatten = np.eye(3) - np.outer(sight, sight)
    _, minor, major = np.linalg.eigvalsh(flatten @ np.diag([1, b**2, c**2]) @ flatten)
    assert shapes.projected_axes(b, c, theta, phi) == pytest.approx(np.sqrt([major, minor]))


def test_oblate_discs_follow_hubbles_formula():
    q = shapes.draw_axis_ratios((1, 0.2, 0, 0), 5000, np.random.default_rng(0))
    assert kstest(np.sqrt((q**2 - 0.04).clip(0) / 0.96), "uniform").pvalue > 0.001


@pytest.mark.parametrize("population", [(0.85, 0.3, 0.08, 0.07), (0.4, 0.35, 0.2, 0.1), (1, 0.6, 0.3, 0.3)])
def test_the_table_agrees_with_drawn_galaxies(population):
    rng, rows = np.random.default_rng(0), np.array([population], float)
    drawn = np.histogram(shapes.draw_axis_ratios(population, 200_000, rng), FINE_EDGES)[0] / 200_000
    assert np.allclose(average(view_table(), rows)[0].cumsum(), drawn.cumsum(), atol=0.005)
    means = np.mean(shapes.draw_shapes(population, 200_000, rng), axis=1)
    assert shapes.population_means(rows)[:2, 0] == pytest.approx(means, abs=0.003)


def test_the_prior_is_flat_far_from_the_cut_and_lower_where_it_bites():
    inside, elsewhere, cut = log_prior(np.array([[0.7, 0.3, 0.04, 0.04], [0.6, 0.2, 0.05, 0.03], [1, 0.3, 0.4, 0.4]]))
    assert inside == pytest.approx(0, abs=0.01) and elsewhere == pytest.approx(0, abs=0.01) and cut < -3


def test_an_average_in_strips_is_the_sum_over_every_cell():
    rng = np.random.default_rng(0)
    populations = np.vstack([rng.uniform([0.5, 0, 0, 0], [1, 0.5, 0.5, 0.5], (50, 4)), [1, 0.9, 0, 0.1]])
    table = rng.random((*grid.ALLOWED.shape, 3)) * grid.ALLOWED[..., None]
    weights = np.einsum("nb,nc->nbc", *grid.cell_weights(populations), dtype=float)
    expected = np.tensordot(weights, table, 2) / np.tensordot(weights, grid.ALLOWED, 2)[:, None]
    np.testing.assert_allclose(grid.average(table, populations), expected, rtol=1e-5)
