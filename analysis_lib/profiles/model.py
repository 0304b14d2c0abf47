"""The Sersic model: its parameters, and its image and derivatives on a window."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from analysis_lib.profiles.window import Window


@njit(cache=True, nogil=True)
def sersic_b(index: float) -> float:
    """The constant that puts half of a Sersic profile's light inside r_eff (Ciotti & Bertin 1999)."""
    return 2 * index - 1 / 3 + 4 / (405 * index) + 46 / (25515 * index**2)


@dataclass(frozen=True)
class Sersic:
    """A fitted Sersic profile, I(a) = intensity * exp(-b_n * ((a / r_eff)^(1 / index) - 1)), before the PSF blurs it.

    Attributes
    ----------
    r_eff : float
        Semi-major axis that holds half the light, in arcsec.
    axis_ratio, index : float
        b/a and the Sersic index.
    angle : float
        The major axis, in degrees from +x towards +y (0 to 180).
    x, y : float
        The centre, in 0-based pixels.
    intensity, sky : float
        Flux per pixel at `r_eff`, and of the flat sky under the galaxy.
    magnitude : float
        Total magnitude.
    status : str
        ``"ok"``, or why there is no fit. Every number is then NaN.
    """

    r_eff: float = math.nan
    axis_ratio: float = math.nan
    index: float = math.nan
    angle: float = math.nan
    x: float = math.nan
    y: float = math.nan
    intensity: float = math.nan
    sky: float = math.nan
    magnitude: float = math.nan
    status: str = "ok"

    def intensity_at(self, sma: ArrayLike) -> np.ndarray:
        """Flux per pixel at semi-major axes in arcsec."""
        power = (np.asarray(sma, dtype=float) / self.r_eff) ** (1 / self.index)
        return self.intensity * np.exp(-sersic_b(self.index) * (power - 1))

    def radius(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """The semi-major axis, in pixels, of the model's isophote through pixel (x, y)."""
        dx, dy = np.subtract(x, self.x), np.subtract(y, self.y)
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        return np.sqrt((dx * cos + dy * sin) ** 2 + ((dy * cos - dx * sin) / self.axis_ratio) ** 2)

    def vector(self, pixel_scale: float, noise: float) -> np.ndarray:
        """The parameters that are fitted: ln intensity, x, y, ln sqrt(ab), two shears, ln index, sky.

        The shears are -ln(b/a) / 2 times the cosine and sine of twice the angle. Unlike b/a and the angle they pass
        smoothly through a circle, so the axes cannot swap.
        """
        shear, turn = -math.log(self.axis_ratio) / 2, math.radians(2 * self.angle)
        size = math.log(self.r_eff / pixel_scale) - shear
        shape = [size, shear * math.cos(turn), shear * math.sin(turn), math.log(self.index)]
        return np.array([math.log(self.intensity / noise), self.x, self.y, *shape, 0.0])


def draw_sersic(window: Window, vector: np.ndarray, *, derivatives: bool = False) -> np.ndarray:
    """The unblurred model on a window: one plane, or with `derivatives` one for each parameter but the sky.

    The first plane is both the model and its derivative by ln intensity.
    """
    planes = np.zeros((7 if derivatives else 1, *window.shape), np.float32)
    _draw(vector, window.origin[0], window.origin[1], window.binning, planes)
    return planes


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _draw(vector: np.ndarray, x0: float, y0: float, binning: int, planes: np.ndarray) -> None:
    log_intensity, x, y, log_size, e1, e2, log_index, _ = vector
    index, shear, inverse_area = math.exp(log_index), 2 * math.hypot(e1, e2) + 1e-4, math.exp(-2 * log_size)
    b, cosh, sinhc = sersic_b(index), math.cosh(shear), math.sinh(shear) / shear
    b_slope, bend = 2 * index - 4 / (405 * index), 8 * (cosh - sinhc) / shear**2
    # With r in units of r_eff, r^2 = (cosh * (dx^2 + dy^2) - 2 * sinhc * stretch) / ab.
    xx, yy = (cosh - 2 * sinhc * e1) * inverse_area, (cosh + 2 * sinhc * e1) * inverse_area
    xy, minor_pixel2 = -2 * sinhc * e2 * inverse_area, binning**2 * inverse_area * math.exp(shear)
    faint2 = (1 + 14 / b) ** (2 * index)
    for j in range(planes.shape[1]):
        for i in range(planes.shape[2]):
            px, py = x0 + i * binning - x, y0 + j * binning - y
            r2 = xx * px * px + 2 * xy * px * py + yy * py * py
            if r2 > faint2:
                continue
            # Near the cusp one sample cannot stand for a pixel.
            n = 1 if r2 > 6 * minor_pixel2 * index else 2 if r2 > 1.5 * minor_pixel2 else 5
            for k in range(n * n):
                dx, dy = px, py
                if n > 1:
                    dx, dy = px + ((k % n + 0.5) / n - 0.5) * binning, py + ((k // n + 0.5) / n - 0.5) * binning
                r2 = xx * dx * dx + 2 * xy * dx * dy + yy * dy * dy + 1e-3 * minor_pixel2
                log_power = np.log(np.float32(r2)) / (2 * index)
                power = np.exp(np.float32(log_power))
                value = np.exp(np.float32(log_intensity - b * (power - 1))) / (n * n)
                planes[0, j, i] += value
                if len(planes) > 1:
                    slope = -value * b * power / (2 * index * r2)  # by r^2
                    stretch = e1 * (dx * dx - dy * dy) + 2 * e2 * dx * dy
                    radial = 4 * sinhc * (dx * dx + dy * dy) - bend * stretch
                    planes[1, j, i] -= 2 * slope * (xx * dx + xy * dy)
                    planes[2, j, i] -= 2 * slope * (xy * dx + yy * dy)
                    planes[3, j, i] -= 2 * slope * r2
                    planes[4, j, i] += slope * inverse_area * (e1 * radial - 2 * sinhc * (dx * dx - dy * dy))
                    planes[5, j, i] += slope * inverse_area * (e2 * radial - 4 * sinhc * dx * dy)
                    planes[6, j, i] += value * (b * power * log_power - b_slope * (power - 1))
