"""A first guess at where a galaxy is and what shape it has, from Gaussian-weighted moments."""

import math

import numpy as np
from numba import njit

DETECTION = 6.0  # signal-to-noise ratio below which there is no galaxy to fit


@njit(cache=True, nogil=True, error_model="numpy")
def ellipse_of(xx: float, xy: float, yy: float) -> tuple[float, float, float]:
    """Semi-major axis, b/a and angle (radians) of the ellipse with these second moments."""
    mean, split = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    return math.sqrt(mean + split), math.sqrt(max(mean - split, 0.0) / (mean + split)), math.atan2(2 * xy, xx - yy) / 2


@njit(cache=True, nogil=True, error_model="numpy")
def adaptive_moments(image: np.ndarray, mask: np.ndarray, x: float, y: float, sky: float, noise: float) -> tuple:
    """Match an elliptical Gaussian to the source at (x, y). Returns its S/N, x, y, sigma, b/a and angle."""
    best, sigma, trial = 0.0, 2.0, 2.0
    while trial < max(image.shape) / 4:  # the smallest scale at which the source stands out most
        signal = _weigh(image, mask, x, y, trial**2, 0.0, trial**2, sky, noise)[0]
        if signal > best:
            best, sigma = signal, trial
        elif best > 2 * DETECTION:
            break
        trial *= 1.7
    xx, xy, yy, largest = sigma**2, 0.0, sigma**2, (3 * sigma) ** 2
    for _ in range(12):
        signal, dx, dy, mxx, mxy, myy = _weigh(image, mask, x, y, xx, xy, yy, sky, noise)
        if not (signal > 0 and mxx > 0 and mxx * myy > mxy**2 and mxx + myy < largest):
            break
        change = (abs(2 * mxx - xx) + abs(2 * myy - yy) + 10 * (dx**2 + dy**2)) / (xx + yy)
        best, x, y, xx, xy, yy = signal, x + 1.5 * dx, y + 1.5 * dy, 2 * mxx + 0.1, 2 * mxy, 2 * myy + 0.1
        if change < 0.03:
            break
    return (best, x, y, *ellipse_of(xx, xy, yy))


@njit(cache=True, nogil=True, error_model="numpy")
def _weigh(
    image: np.ndarray, mask: np.ndarray, x: float, y: float, xx: float, xy: float, yy: float, sky: float, noise: float
) -> tuple:
    """S/N, centroid shift and second moments under one Gaussian weight.

    A galaxy looks much the same when turned by 180 degrees and its neighbours do not. So a pixel counts for at most
    about twice its opposite number, which also stands in for it where it is masked or outside the frame.
    """

    def pixel(i: int, j: int) -> float:
        inside = 0 <= i < image.shape[1] and 0 <= j < image.shape[0] and not mask[j, i]
        return (image[j, i] - sky) / noise if inside else math.nan

    determinant = xx * yy - xy**2
    stride = 1 + int(determinant**0.25 / 7)
    half_x, half_y = stride * int(3.2 * math.sqrt(xx) / stride + 1), stride * int(3.2 * math.sqrt(yy) / stride + 1)
    flux = power = sx = sy = sxx = sxy = syy = 0.0
    for j in range(round(y) - half_y, round(y) + half_y + 1, stride):
        for i in range(round(x) - half_x, round(x) + half_x + 1, stride):
            dx, dy = i - x, j - y
            distance2 = (yy * dx**2 - 2 * xy * dx * dy + xx * dy**2) / determinant
            if distance2 > 10:
                continue
            value, opposite = pixel(i, j), pixel(round(2 * x) - i, round(2 * y) - j)
            if math.isnan(value):
                value = opposite
            elif value > 2 * max(opposite, 0.0) + 3:
                value = 2 * max(opposite, 0.0)
            if not math.isnan(value):
                weight = math.exp(-distance2 / 2)
                light = weight * value
                flux, power, sx, sy = flux + light, power + weight**2, sx + light * dx, sy + light * dy
                sxx, sxy, syy = sxx + light * dx**2, sxy + light * dx * dy, syy + light * dy**2
    dx, dy = sx / flux, sy / flux
    return stride * flux / math.sqrt(power), dx, dy, sxx / flux - dx**2, sxy / flux - dx * dy, syy / flux - dy**2
