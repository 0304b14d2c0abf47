"""Fit one Sersic profile, convolved with the PSF, by Levenberg-Marquardt with analytic derivatives."""

import math

import numpy as np
from numba import njit

from analysis_lib.cutout import Cutout
from analysis_lib.profiles.model import Sersic, draw_sersic, sersic_b
from analysis_lib.profiles.moments import DETECTION, adaptive_moments
from analysis_lib.profiles.sky import edge_level
from analysis_lib.profiles.window import Window, pixel_noise, psf_sigma

COARSE = 48**2  # pixels in the first, binned fit
ROUGHNESS = 0.05
FLOOR = (
    0.15  # of the intensity at r_eff, added to the model in the roughness so that deep outskirts cannot lead the fit
)
REACH = 4.0  # the fit uses a box that holds the ellipse of this many r_eff
LOG_INDEX = math.log(0.25), math.log(8.0)
MAX_SHEAR = -math.log(0.03) / 2
MAX_STEP = np.array([1.0, np.inf, np.inf, 0.4, 0.25, 0.25, 0.5, np.inf])


def fit_sersic(
    cutout: Cutout,
    *,
    start: Sersic | None = None,
    sky: float | None = None,
    roughness: float | None = None,
    max_pixels: int = 400**2,
) -> Sersic:
    """Fit a Sersic profile to the galaxy at the cutout's centre, through its PSF if it has one.

    This is least squares, except that pixels far above twice the model lose their weight, so that an unmasked
    neighbour cannot capture the fit.

    Parameters
    ----------
    cutout : Cutout
    start : Sersic, optional
        An earlier fit to go on from. By default the fit finds its own start.
    sky : float, optional
        The sky's flux per pixel. By default it is 0, or is fitted if the frame's edge is clearly not at 0.
    roughness : float, optional
        How far a pixel may stray from the model beyond its noise, as a fraction of the model (0 to 1). A few per cent
        keeps a nucleus or a bright clump from deciding the fit. By default it is 0 with a variance plane, and 0.05
        without one, where it also stands in for the galaxy's own shot noise.
    max_pixels : int
        A galaxy that covers more pixels than this is binned (at least 400).

    Returns
    -------
    Sersic
        Its `status` says so if there is nothing to fit.
    """
    if roughness is None:
        roughness = ROUGHNESS if cutout.variance is None else 0.0
    if not 0 <= roughness <= 1:
        raise ValueError(f"roughness is {roughness}: give a fraction from 0 to 1")
    if not max_pixels >= 400:
        raise ValueError(f"max_pixels is {max_pixels}: give at least 400")
    if cutout.mask.size - np.count_nonzero(cutout.mask) < 50:
        return Sersic(status="too few good pixels")
    noise, free_sky = pixel_noise(cutout), False
    level = edge_level(cutout) if sky is None else sky
    if sky is None:
        free_sky = abs(level) > 2 * noise
        sky = level if free_sky else 0.0

    if start is not None and start.status == "ok":
        vector, sizes = start.vector(cutout.pixel_scale, noise), [max_pixels]
    else:
        signal, x, y, sigma, axis_ratio, angle = adaptive_moments(
            cutout.image, cutout.mask, *cutout.centre, level, noise
        )
        if signal < DETECTION:
            return Sersic(status="no galaxy detected at the centre")
        blur2 = 0.6 * psf_sigma(cutout) ** 2
        a, b = (1.35 * math.sqrt(max(s**2 - blur2, 0.3 * s**2, 0.25)) for s in (sigma, sigma * axis_ratio))
        guess = Sersic(a, b / a, 1.0, math.degrees(angle), x, y, intensity=0.23 * signal / math.sqrt(a * b))
        vector, sizes = guess.vector(1.0, 1.0), sorted({min(COARSE, max_pixels), max_pixels})

    for size in sizes:
        for _ in range(4):  # until the box holds the galaxy that was found in it
            half = _half_sides(vector, cutout)
            window = Window(cutout, vector[1], vector[2], half, max_pixels=size, sky=sky)
            vector = _minimise(window, vector, roughness, free_sky, tolerance=0.03 if size <= COARSE else 0.003)
            if all(0.5 < new / old < 1.3 for new, old in zip(_half_sides(vector, cutout), half, strict=True)):
                break
    return _result(vector, cutout, noise, sky)


def _half_sides(vector: np.ndarray, cutout: Cutout) -> tuple[float, float]:
    shear = 2 * math.hypot(vector[4], vector[5]) + 1e-9
    stretch, border = 2 * vector[4] * math.sinh(shear) / shear, 4 + 2 * psf_sigma(cutout)
    x, y = (REACH * math.exp(vector[3]) * math.sqrt(math.cosh(shear) + s) + border for s in (stretch, -stretch))
    return min(x, cutout.image.shape[1]), min(y, cutout.image.shape[0])


def _minimise(window: Window, vector: np.ndarray, roughness: float, free_sky: bool, *, tolerance: float) -> np.ndarray:
    data, noise_weight = window.image.ravel(), window.weight.ravel()
    root_weight, rows = np.zeros_like(data), np.empty((9, data.size), np.float32)
    largest = math.log(2 * window.binning * max(window.shape))
    trial, damping, cost = vector, 1e-4, math.inf
    for _ in range(40):
        planes = window.blur(draw_sersic(window, trial, derivatives=True)).reshape(7, -1)
        misfit = (data - planes[0] - np.float32(trial[7])) * root_weight  # under the weights that chose this step
        if misfit @ misfit <= cost:
            vector, damping = trial, damping / 5
            floor = FLOOR * math.exp(trial[0])
            _weighted_rows(data, noise_weight, planes, trial[7], roughness / window.binning, floor, root_weight, rows)
            normal = (rows @ rows.T).astype(float)
            curvature, gradient, cost = normal[:8, :8], normal[:8, 8], normal[8, 8]
            if not np.isfinite(normal).all():
                return vector
        else:
            damping = max(10 * damping, 0.01)

        free = np.array([True] * 7 + [free_sky])
        step = _solve(curvature, gradient, free, damping)
        if (vector[6] <= LOG_INDEX[0] and step[6] < 0) or (vector[6] >= LOG_INDEX[1] and step[6] > 0):
            free[6] = False
            step = _solve(curvature, gradient, free, damping)
        shift = math.hypot(step[1], step[2]) / (math.exp(vector[3]) + 1)
        trial = vector + step / max(1, 2 * shift, np.max(np.abs(step) / MAX_STEP))
        trial[3], trial[6] = min(max(trial[3], -2), largest), min(max(trial[6], LOG_INDEX[0]), LOG_INDEX[1])
        trial[4:6] *= MAX_SHEAR / max(MAX_SHEAR, math.hypot(trial[4], trial[5]))
        if max(shift, *np.abs(trial - vector)[3:7]) < tolerance or step @ gradient < 0.05:
            return trial
    return vector


def _solve(curvature: np.ndarray, gradient: np.ndarray, free: np.ndarray, damping: float) -> np.ndarray:
    diagonal = (damping + 1e-7) * curvature.diagonal() + 1e-12 + ~free
    return np.linalg.solve(curvature * np.outer(free, free) + np.diag(diagonal), gradient * free)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _weighted_rows(
    data: np.ndarray,
    noise_weight: np.ndarray,
    planes: np.ndarray,
    sky: float,
    roughness: float,
    floor: float,
    root_weight: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill `rows` with the eight derivatives and the residual, each times the square root of the pixel's weight."""
    for i in range(len(data)):
        model, root = abs(planes[0, i]), math.sqrt(noise_weight[i])
        residual = data[i] - planes[0, i] - sky
        excess = max(1.0, residual * root / (3 + model * root))
        root_weight[i] = root / (math.sqrt(1 + (roughness * (model + floor) * root) ** 2) * excess**2)
        rows[7, i], rows[8, i] = root_weight[i], root_weight[i] * residual
    for k in range(7):
        for i in range(len(data)):
            rows[k, i] = root_weight[i] * planes[k, i]


def _result(vector: np.ndarray, cutout: Cutout, noise: float, sky: float) -> Sersic:
    log_intensity, x, y, log_size, e1, e2, log_index, sky_offset = vector.tolist()
    shear, index, intensity = math.hypot(e1, e2), math.exp(log_index), noise * math.exp(log_intensity)
    a, b = math.exp(log_size + shear), sersic_b(index)
    flux = intensity * 2 * math.pi * math.exp(2 * log_size + b) * index * math.gamma(2 * index) / b ** (2 * index)
    if flux < DETECTION * noise * math.exp(log_size):
        return Sersic(status="no galaxy detected at the centre")
    if a > max(cutout.image.shape):
        return Sersic(status="galaxy larger than the frame")
    if math.dist((x, y), cutout.centre) > max(1.5 * a, 10, 2 / cutout.pixel_scale):
        return Sersic(status="fit captured by a neighbour")
    if a < max(0.5, 0.3 * psf_sigma(cutout)):
        return Sersic(status="unresolved, like a star")
    angle, magnitude = math.degrees(math.atan2(e2, e1)) / 2 % 180, cutout.zero_point - 2.5 * math.log10(flux)
    axis_ratio, sky = math.exp(-2 * shear), sky + sky_offset * noise
    return Sersic(a * cutout.pixel_scale, axis_ratio, index, angle, x, y, intensity, sky, magnitude)
