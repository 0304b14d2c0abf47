"""Fit several blurred Sersic profiles to one window at once, by Levenberg-Marquardt with analytic derivatives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis_lib.compiled import kernel
from analysis_lib.profiles.drawing import profile_planes
from analysis_lib.profiles.model import Sersic
from analysis_lib.profiles.window import Window

FLOOR = 0.15  # of the intensity at r_eff, added to the model in the roughness so that deep outskirts cannot lead
LOG_INDEX = math.log(0.25), math.log(8.0)
MAX_SHEAR = -math.log(0.03) / 2
MAX_STEP = np.array([1.0, np.inf, np.inf, 0.4, 0.25, 0.25, 0.5])
HELD = 1e40  # the curvature that keeps a parameter still
SMALLEST = 0.3  # sqrt(ab) in the window's pixels, below which a profile cannot be drawn


class Fit(NamedTuple):
    """The fitted `sources`, and their blurred `model` on the `window`, sky included."""

    sources: list[Sersic]
    window: Window
    model: np.ndarray


def minimise(window: Window, starts: Sequence[Sersic], *, roughness: float, free_sky: bool, tolerance: float) -> Fit:
    """Improve the `starts` until the first moves by less than `tolerance`, and the rest by three times that."""
    data, noise_weight = window.image.ravel(), window.weight.ravel()
    limits = math.log(SMALLEST * window.binning), math.log(2 * window.binning * max(window.shape))
    trial = _bounded(np.append([start.vector(window) for start in starts], 0.0), limits)  # the last is the sky
    root_weight, rows = np.zeros_like(data), np.empty((len(trial) + 1, data.size), np.float32)
    best, model, damping, cost, drift = trial, np.zeros_like(data), 1e-4, math.inf, math.inf
    normal = np.full((len(trial), len(trial) + 1), np.nan)
    for _ in range(30):
        fresh = drift > 0.15  # after a small step the old derivatives still serve
        planes = [profile_planes(window, vector, derivatives=fresh) for vector in trial[:-1].reshape(-1, 7)]
        if fresh:
            slopes, drift = window.blur(np.concatenate(planes)).reshape(-1, data.size), 0.0
        light = slopes[::7].sum(axis=0) if fresh else window.blur(np.sum(planes, axis=0)).ravel()
        misfit = (data - light - np.float32(trial[-1])) * root_weight  # under the weights that chose this step
        if misfit @ misfit <= cost:
            best, model, damping = trial, light + np.float32(trial[-1]), damping / 5
            floor = FLOOR * math.exp(best[0])
            _weigh(data, noise_weight, light, slopes, best[-1], roughness / window.binning, floor, root_weight, rows)
            normal, cost = (rows[:-1] @ rows.T).astype(float), rows[-1] @ rows[-1]
        else:
            damping, drift = max(10 * damping, 0.01), math.inf
        trial, moves, gain = _step(best, normal, damping, free_sky, limits)
        if not math.isfinite(gain):
            break
        drift += moves.max()
        if (moves[0] < tolerance and moves.max() < 3 * tolerance) or gain < 0.3:
            best = trial
            break
    return Fit(_sources(best, window), window, model.reshape(window.shape))


def _sources(parameters: np.ndarray, window: Window) -> list[Sersic]:
    sky = window.sky + parameters[-1] * window.noise
    return [Sersic.from_vector(vector, window, sky) for vector in parameters[:-1].reshape(-1, 7)]


@kernel
def _step(parameters: np.ndarray, normal: np.ndarray, damping: float, free_sky: bool, limits: tuple) -> tuple:
    """The next parameters, how far each source moves as a fraction of its size or shape, and the gain in chi-squared.

    An index or a size that presses against its bound is held there.
    """
    n = len(parameters)
    curvature, gradient = np.empty((n, n)), np.empty(n)
    for k in range(n):
        for m in range(n):
            curvature[k, m] = normal[k, m]
        gradient[k] = normal[k, n]
        curvature[k, k] += (damping + 1e-6) * normal[k, k] + MAX_STEP[k % 7] ** -2 + 1e-9  # open ones hardly move
    curvature[-1, -1] += 0.0 if free_sky else HELD
    for _ in range(3):
        step, stuck = solve(curvature, gradient), False
        allowed = _bounded(parameters + step, limits)
        for k in range(n - 1):
            if allowed[k] == parameters[k] and abs(step[k]) > 1e-9:
                curvature[k, k], stuck = HELD, True
        if not stuck:
            break
    step[-1] *= free_sky
    too_long = 1.0
    for k in range(n - 1):
        in_pixels = k % 7 == 1 or k % 7 == 2
        longest = (math.exp(parameters[k - k % 7 + 3]) + 1) / 2 if in_pixels else MAX_STEP[k % 7]
        too_long = max(too_long, abs(step[k]) / longest)
    trial = _bounded(parameters + step / too_long, limits)

    moves, gain = np.zeros(n // 7), 0.0
    for k in range(n - 1):
        unit = math.exp(parameters[k - k % 7 + 3]) + 1 if k % 7 < 3 else 1.0
        moves[k // 7] = max(moves[k // 7], abs(trial[k] - parameters[k]) / unit)
        gain += step[k] * gradient[k]
    return trial, moves, gain


@kernel
def _bounded(parameters: np.ndarray, limits: tuple) -> np.ndarray:
    """The parameters with each ln size inside `limits`, and each index and b/a inside its bounds."""
    bounded = parameters.copy()
    for k in range(0, len(bounded) - 1, 7):
        bounded[k + 3] = min(max(bounded[k + 3], limits[0]), limits[1])
        bounded[k + 6] = min(max(bounded[k + 6], LOG_INDEX[0]), LOG_INDEX[1])
        shrink = MAX_SHEAR / max(MAX_SHEAR, math.hypot(bounded[k + 4], bounded[k + 5]))
        bounded[k + 4], bounded[k + 5] = shrink * bounded[k + 4], shrink * bounded[k + 5]
    return bounded


@kernel
def solve(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Gauss-Jordan elimination: on so few unknowns a LAPACK call costs far more, to run and to compile."""
    a, solution, n = matrix.copy(), vector.copy(), len(vector)
    for k in range(n):
        for row in range(n):
            factor = 0.0 if row == k else a[row, k] / a[k, k]
            solution[row] -= factor * solution[k]
            for column in range(k, n):
                a[row, column] -= factor * a[k, column]
    for k in range(n):
        solution[k] /= a[k, k]
    return solution


@kernel(fastmath=True)
def _weigh(
    data: np.ndarray,
    noise_weight: np.ndarray,
    light: np.ndarray,
    slopes: np.ndarray,
    sky: float,
    roughness: float,
    floor: float,
    root_weight: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill `rows` with the derivatives and the residual, each times the square root of the pixel's weight."""
    for i in range(len(data)):
        model, root = abs(light[i]), math.sqrt(noise_weight[i])
        residual = data[i] - light[i] - sky
        excess = max(1.0, residual * root / (3 + model * root))
        rough = roughness * (model + floor) * root
        root_weight[i] = root / (math.sqrt(1 + rough * rough) * excess * excess)
        rows[-2, i], rows[-1, i] = root_weight[i], root_weight[i] * residual
    for k in range(len(slopes)):
        for i in range(len(data)):
            rows[k, i] = root_weight[i] * slopes[k, i]
