"""The Sersic model: its parameters, brightness and flux."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainc

from analysis_lib.compiled import kernel
from analysis_lib.cutout import Cutout
from analysis_lib.profiles.window import Window


@kernel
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
        along, across = self.circular(x, y)
        return np.sqrt(along**2 + across**2)

    def circular(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Pixels from the centre along the major and minor axes, the minor stretched so that isophotes are circles."""
        dx, dy = np.subtract(x, self.x), np.subtract(y, self.y)
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        return dx * cos + dy * sin, (dy * cos - dx * sin) / self.axis_ratio

    def flux(self, pixel_scale: float) -> float:
        """The total flux, in the unit of the pixels."""
        b, area = sersic_b(self.index), math.pi * self.axis_ratio * (self.r_eff / pixel_scale) ** 2
        return self.intensity * area * math.exp(b) * math.gamma(2 * self.index + 1) / b ** (2 * self.index)

    def share_within(self, sma: ArrayLike) -> np.ndarray:
        """The share of the light inside semi-major axes in arcsec."""
        power = (np.asarray(sma, dtype=float) / self.r_eff) ** (1 / self.index)
        return gammainc(2 * self.index, sersic_b(self.index) * power)

    def scaled(self, factor: float, cutout: Cutout) -> "Sersic":
        """This profile made `factor` times as bright, with its magnitude on the zero point of `cutout`."""
        flux = factor * self.flux(cutout.pixel_scale)
        magnitude = cutout.zero_point - 2.5 * math.log10(flux) if flux > 0 else math.nan
        return replace(self, intensity=factor * self.intensity, magnitude=magnitude)

    def vector(self, window: Window) -> np.ndarray:
        """The parameters that are fitted: ln intensity, x, y, ln sqrt(ab), two shears, ln index.

        The shears are -ln(b/a) / 2 times the cosine and sine of twice the angle. Unlike b/a and the angle they pass
        smoothly through a circle, so the axes cannot swap.
        """
        shear, turn = -math.log(self.axis_ratio) / 2, math.radians(2 * self.angle)
        size = math.log(self.r_eff / window.cutout.pixel_scale) - shear
        shape = [size, shear * math.cos(turn), shear * math.sin(turn), math.log(self.index)]
        return np.array([math.log(self.intensity / window.noise + 1e-30), self.x, self.y, *shape])

    @classmethod
    def from_vector(cls, vector: np.ndarray, window: Window, sky: float) -> "Sersic":
        """The inverse of `vector`."""
        log_intensity, x, y, log_size, e1, e2, log_index = vector.tolist()
        shear, angle = math.hypot(e1, e2), math.degrees(math.atan2(e2, e1)) / 2 % 180
        r_eff = math.exp(log_size + shear) * window.cutout.pixel_scale
        unit = cls(r_eff, math.exp(-2 * shear), math.exp(log_index), angle, x, y, intensity=1.0, sky=sky)
        return unit.scaled(window.noise * math.exp(log_intensity), window.cutout)
