"""A galaxy of nested ellipses, whose shape is known at every radius, and its light before any blurring."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy.optimize import brentq

ZERO_POINT = 27.0
N_CLUMPS = 12
_RADII = 0.05 * np.sinh(np.linspace(0.002, 7.4, 512))  # the nested ellipses, out to 40 r_eff
_LIMITS = {
    "magnitude": (5, 35),
    "r_eff": (0.01, 1000),
    "axis_ratio": (0.01, 1),
    "angle": (-720, 720),
    "index": (0.3, 4),
    "clump_fraction": (0, 0.9),
    "lopsidedness": (0, 1),
    "envelope": (0, 1),
}


@dataclass(frozen=True)
class GalaxyModel:
    """A galaxy whose isophotes are nested ellipses, with a Sersic profile along their major axes.

    Parameters
    ----------
    magnitude : float
        Total magnitude, clumps included.
    r_eff : float
        Semi-major axis of the isophote that holds half the smooth light, in arcsec.
    axis_ratio, angle : float, or one value per node
        b/a, and the major axis in degrees from +x towards +y. Both are linear between nodes and constant beyond.
    index : float
        Sersic index; 1 is exponential.
    nodes : sequence of float
        Rising radii, in units of `r_eff`.
    clump_fraction : float
        Share of the light in a dozen unresolved star-forming clumps, which follow the smooth light.
    lopsidedness : float
        Amplitude of an m = 1 pattern: the outskirts are ``1 + lopsidedness`` times as bright on one side.
    envelope : float
        Central intensity of a faint exponential envelope, 2.5 times as large as the Sersic part, relative to that part.
    """

    magnitude: float
    r_eff: float
    axis_ratio: float | Sequence[float] | np.ndarray
    angle: float | Sequence[float] | np.ndarray = 0.0
    index: float = 1.0
    nodes: Sequence[float] | np.ndarray = (1, 2, 3, 4)
    clump_fraction: float = 0.0
    lopsidedness: float = 0.0
    envelope: float = 0.0

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            value = np.asarray(getattr(self, name))
            if not (low <= value.min() and value.max() <= high):
                raise ValueError(f"{name} is {value}: give a value from {low} to {high}")
            if value.ndim and value.shape != np.shape(self.nodes):
                raise ValueError(f"{name} is {value}: give one value, or one for each of the nodes {self.nodes}")
        if np.any(np.diff(self.nodes) <= 0):
            raise ValueError(f"nodes are {self.nodes}: give them in rising order")

    def axis_ratio_at(self, radii: ArrayLike) -> np.ndarray:
        """The true b/a at semi-major axes in units of `r_eff`."""
        return self._along(self.axis_ratio, radii)

    def surface_brightness_at(self, radii: ArrayLike) -> np.ndarray:
        """The smooth light's true mag/arcsec^2 at semi-major axes in units of `r_eff`."""
        per_r_eff2 = np.interp(np.asarray(radii, dtype=float), _RADII, self._profile[0]) * (1 - self.clump_fraction)
        return self.magnitude - 2.5 * np.log10(per_r_eff2 / self.r_eff**2)

    def light(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Flux (zero point 27) in each cell of a square grid, whose coordinates are arcsec from the centre."""
        intensity, enclosed = self._profile
        cell, flux = x[1] - x[0], 10 ** (0.4 * (ZERO_POINT - self.magnitude))
        a, angle = _RADII * self.r_eff, np.radians(self._along(self.angle, _RADII))
        b, cos, sin = a * self.axis_ratio_at(_RADII), np.cos(angle), np.sin(angle)

        # One sample cannot stand for a cusp, so the isophotes smaller than a cell share their light evenly.
        core = np.searchsorted(np.pi * a * b, 0.3 * cell**2)
        level = intensity * (cell / self.r_eff) ** 2
        level[:core] = enclosed[core - 1] * cell**2 / (np.pi * a * b)[core - 1]
        lit = max(2, np.count_nonzero(intensity > 1e-7))
        ellipses = np.column_stack([cos / a, sin / a, -sin / b, cos / b, level * flux * (1 - self.clump_fraction)])
        side = rng.uniform(0, 2 * np.pi)
        image = _fill(x, y, ellipses[:lit], self.lopsidedness * np.cos(side), self.lopsidedness * np.sin(side))

        ring = np.searchsorted(enclosed, rng.uniform(0, 0.95, N_CLUMPS))
        phase, share = rng.uniform(0, 2 * np.pi, N_CLUMPS), rng.dirichlet(np.full(N_CLUMPS, 2.0))
        place = (a[ring] * np.cos(phase) + 1j * b[ring] * np.sin(phase)) * np.exp(1j * angle[ring])
        row, column = np.searchsorted(y, place.imag - cell / 2), np.searchsorted(x, place.real - cell / 2)
        inside = (row > 0) & (row < len(y)) & (column > 0) & (column < len(x))
        np.add.at(image, (row[inside], column[inside]), flux * self.clump_fraction * share[inside])
        return image

    def _along(self, values: ArrayLike, radii: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(radii, dtype=float), self.nodes, np.broadcast_to(values, len(self.nodes)))

    @cached_property
    def _profile(self) -> tuple[np.ndarray, np.ndarray]:
        """Intensity on each ellipse (flux 1, r_eff 1) and the light inside it, with half inside r_eff."""
        rings = np.diff(np.pi * _RADII**2 * self.axis_ratio_at(_RADII), prepend=0)
        power = _RADII ** (1 / self.index)

        def profile(steepness: float) -> tuple[np.ndarray, np.ndarray]:
            half_light = ((2 * self.index - 1 / 3) / steepness) ** self.index  # of the Sersic part alone
            intensity = np.exp(-steepness * power) + self.envelope * np.exp(-_RADII / (1.5 * half_light))
            enclosed = np.cumsum(rings * (intensity + np.concatenate([intensity[:1], intensity[:-1]])) / 2)
            return intensity / enclosed[-1], enclosed / enclosed[-1]

        return profile(brentq(lambda steepness: np.interp(1, _RADII, profile(steepness)[1]) - 0.5, 0.05, 20, xtol=1e-4))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fill(x: np.ndarray, y: np.ndarray, ellipses: np.ndarray, lop_major: float, lop_minor: float) -> np.ndarray:
    """Give each point the intensity of the ellipse through it. A row of `ellipses` maps one onto the unit circle."""

    def on_circle(k: int, px: float, py: float) -> tuple[float, float]:
        return ellipses[k, 0] * px + ellipses[k, 1] * py, ellipses[k, 2] * px + ellipses[k, 3] * py

    def distance2(k: int, px: float, py: float) -> float:
        u, v = on_circle(k, px, py)
        return u * u + v * v

    image = np.zeros((len(y), len(x)), np.float32)
    last = len(ellipses) - 1
    for j in range(len(y)):
        k = last - 1
        for i in range(len(x)):
            if distance2(last, x[i], y[j]) >= 1:
                continue
            while k > 0 and distance2(k, x[i], y[j]) < 1:  # neighbouring points lie on neighbouring ellipses
                k -= 1
            while distance2(k + 1, x[i], y[j]) >= 1:
                k += 1
            outside, inside = distance2(k, x[i], y[j]), distance2(k + 1, x[i], y[j])
            t = (outside - 1) / (outside - inside) if outside > 1 else 0.0
            u, v = on_circle(k, x[i], y[j])
            lopsided = 1 + (lop_major * u + lop_minor * v) * min(1.0, _RADII[k])
            image[j, i] = ((1 - t) * ellipses[k, 4] + t * ellipses[k + 1, 4]) * lopsided
    return image
