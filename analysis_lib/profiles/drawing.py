"""The image of a Sersic profile on a window, and its derivatives by the parameters of `Sersic.vector`."""

import math
from collections.abc import Iterable

import numpy as np

from analysis_lib.compiled import kernel
from analysis_lib.profiles.model import Sersic, sersic_b
from analysis_lib.profiles.window import Window

FAINTEST = np.float32(-40)  # ln of the intensity, in units of the noise; smaller numbers slow the arithmetic down


def draw(window: Window, sources: Iterable[Sersic]) -> np.ndarray:
    """The sum of these profiles on a window, unblurred, in units of its noise."""
    light = np.zeros(window.shape, np.float32)
    for source in sources:
        light += profile_planes(window, source.vector(window))[0]
    return light


def profile_planes(window: Window, vector: np.ndarray, *, derivatives: bool = False) -> np.ndarray:
    """One plane with the unblurred profile, or seven with its derivatives, of which the first is the profile."""
    dx, dy, r2, cusp, counts = _samples(vector, window.origin[0], window.origin[1], window.binning, *window.shape)
    index = math.exp(vector[6])
    b = sersic_b(index)
    log_power = np.log(r2) * np.float32(0.5 / index)  # NumPy's logarithm and exponential are faster than numba's
    power = np.exp(log_power)
    value = np.exp(np.maximum(np.float32(vector[0] + b) - np.float32(b) * power, FAINTEST))
    rows = _slopes(vector, dx, dy, r2, log_power, power, value) if derivatives else value[None]
    size = window.image.size
    _average_cusp(rows, size, cusp, counts)
    return rows[:, :size].reshape(-1, *window.shape)


@kernel
def _form(vector: np.ndarray) -> tuple[float, float, float, float]:
    """xx, xy and yy such that (r / r_eff)^2 = xx dx^2 + 2 xy dx dy + yy dy^2; and -ln(b/a)."""
    e1, e2, inverse_area = vector[4], vector[5], math.exp(-2 * vector[3])
    shear = 2 * math.sqrt(e1 * e1 + e2 * e2) + 1e-4
    cosh, sinhc = math.cosh(shear) * inverse_area, math.sinh(shear) / shear * inverse_area
    return cosh - 2 * sinhc * e1, -2 * sinhc * e2, cosh + 2 * sinhc * e1, shear


@kernel(fastmath=True)
def _samples(vector: np.ndarray, x0: float, y0: float, binning: int, ny: int, nx: int) -> tuple:
    """Where to evaluate the profile: dx, dy and (r / r_eff)^2 of each pixel, and then of further samples.

    Near the cusp one sample cannot stand for a pixel. Also returns those pixels, and how many samples each takes.
    """
    xx, xy, yy, shear = _form(vector)
    left, bottom = x0 - vector[1], y0 - vector[2]
    minor_pixel2 = binning * binning * math.exp(shear - 2 * vector[3])
    near2 = 6 * minor_pixel2 * math.exp(vector[6])
    reach = math.sqrt(near2 * math.exp(shear + 2 * vector[3]))
    i0, i1 = max(0, int((-reach - left) / binning)), min(nx, int((reach - left) / binning) + 1)
    j0, j1 = max(0, int((-reach - bottom) / binning)), min(ny, int((reach - bottom) / binning) + 1)
    cusp, counts, n = np.empty(ny * nx, np.int64), np.empty(ny * nx, np.int64), 0
    total = ny * nx
    for j in range(j0, j1):
        for i in range(i0, i1):
            x, y = left + i * binning, bottom + j * binning
            distance2 = xx * x * x + 2 * xy * x * y + yy * y * y
            if distance2 < near2:
                cusp[n], counts[n] = j * nx + i, 4 if distance2 > 1.5 * minor_pixel2 else 25
                total, n = total + counts[n], n + 1

    dx, dy, r2 = np.empty(total, np.float32), np.empty(total, np.float32), np.empty(total, np.float32)
    for j in range(ny):
        row_x, row_y = dx[j * nx : (j + 1) * nx], dy[j * nx : (j + 1) * nx]
        for i in range(nx):
            row_x[i], row_y[i] = left + i * binning, bottom + j * binning
    place = ny * nx
    for k in range(n):
        side = 2 if counts[k] == 4 else 5
        for v in range(side):
            for u in range(side):
                dx[place] = dx[cusp[k]] + ((u + 0.5) / side - 0.5) * binning
                dy[place] = dy[cusp[k]] + ((v + 0.5) / side - 0.5) * binning
                place += 1
    for k in range(total):
        r2[k] = xx * dx[k] * dx[k] + 2 * xy * dx[k] * dy[k] + yy * dy[k] * dy[k] + 1e-3 * minor_pixel2
    return dx, dy, r2, cusp[:n], counts[:n]


@kernel(fastmath=True)
def _slopes(
    vector: np.ndarray,
    dx: np.ndarray,
    dy: np.ndarray,
    r2: np.ndarray,
    log_power: np.ndarray,
    power: np.ndarray,
    value: np.ndarray,
) -> np.ndarray:
    """The derivatives at each sample. The loops are short so that the compiler can vectorise them."""
    xx, xy, yy, shear = _form(vector)
    e1, e2, index, inverse_area = vector[4], vector[5], math.exp(vector[6]), math.exp(-2 * vector[3])
    b, b_slope = sersic_b(index), 2 * index - 4 / (405 * index)
    sinhc = math.sinh(shear) / shear
    bend = 8 * (math.cosh(shear) - sinhc) / (shear * shear)
    rows, by_r2 = np.empty((7, len(value)), np.float32), np.empty(len(value), np.float32)
    for k in range(len(value)):
        rows[0, k] = value[k]
        rows[6, k] = value[k] * (b * power[k] * log_power[k] - b_slope * (power[k] - 1))
    for k in range(len(value)):
        rows[3, k] = value[k] * power[k] * (b / index)
        by_r2[k] = -rows[3, k] / (r2[k] + r2[k])
    for k in range(len(value)):
        rows[1, k] = -2 * by_r2[k] * (xx * dx[k] + xy * dy[k])
        rows[2, k] = -2 * by_r2[k] * (xy * dx[k] + yy * dy[k])
    for k in range(len(value)):
        plus, cross = dx[k] * dx[k] - dy[k] * dy[k], 2 * dx[k] * dy[k]
        radial = 4 * sinhc * (dx[k] * dx[k] + dy[k] * dy[k]) - bend * (e1 * plus + e2 * cross)
        rows[4, k] = by_r2[k] * inverse_area * (e1 * radial - 2 * sinhc * plus)
        rows[5, k] = by_r2[k] * inverse_area * (e2 * radial - 2 * sinhc * cross)
    return rows


@kernel(fastmath=True)
def _average_cusp(rows: np.ndarray, size: int, cusp: np.ndarray, counts: np.ndarray) -> None:
    """Give each pixel of the cusp the mean of its further samples, which follow the `size` pixels in each row."""
    for m in range(len(rows)):
        place = size
        for k in range(len(cusp)):
            total = 0.0
            for sample in range(place, place + counts[k]):
                total += rows[m, sample]
            rows[m, cusp[k]], place = total / counts[k], place + counts[k]
