"""Light that is constant on nested ellipses: how it is drawn, and the isophotes of several such parts together."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from analysis_lib.compiled import kernel

RADII = 0.05 * np.sinh(np.linspace(0.002, 7.4, 512))  # semi-major axes of the ellipses, out to 40 r_eff


class Rings(NamedTuple):
    """On each ellipse of `RADII`: the intensity of a unit flux, the light inside, b/a, and the angle in radians."""

    intensity: np.ndarray
    enclosed: np.ndarray
    axis_ratio: np.ndarray
    angle: np.ndarray

    @classmethod
    def of(cls, intensity: np.ndarray, axis_ratio: ArrayLike, angle: ArrayLike) -> "Rings":
        """The rings with this run of intensity, in any unit. The shape is one value, or one for each ring."""
        axis_ratio, angle = np.full(RADII.shape, axis_ratio), np.full(RADII.shape, angle)
        enclosed = _enclosed(intensity, axis_ratio)
        return cls(intensity / enclosed[-1], enclosed / enclosed[-1], axis_ratio, angle)

    def draw(
        self,
        x: np.ndarray,
        y: np.ndarray,
        flux: float,
        lopsidedness: float = 0.0,
        side: float = 0.0,
        arms: float = 0.0,
        pitch: float = 20.0,
    ) -> np.ndarray:
        """Flux in each cell of a square grid, in r_eff from the centre. The patterns are those of `GalaxyModel`."""
        cell_area, areas = (x[1] - x[0]) ** 2, np.pi * RADII**2 * self.axis_ratio
        level = self.intensity.copy()
        # One sample cannot stand for a cusp, so the isophotes smaller than a cell share their light evenly.
        core = np.searchsorted(areas, 0.3 * cell_area)
        level[:core] = self.enclosed[core - 1] / areas[core - 1]

        first = lopsidedness * np.minimum(RADII, 1) * np.exp(1j * side)
        winding = 2 * np.log(RADII) / math.tan(math.radians(pitch))
        second = arms * np.minimum(RADII / 0.5, 1) * np.exp(1j * (side + winding))
        return self._sample(x, y, level * flux * cell_area, first, second)

    def intensity_on(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The intensity at each point of a grid, which may be unevenly spaced."""
        no_pattern = np.zeros(RADII.shape, complex)
        return self._sample(x, y, self.intensity, no_pattern, no_pattern)

    def random_places(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Points x + iy that follow the inner 95% of the light."""
        ring = np.searchsorted(self.enclosed, rng.uniform(0, 0.95, n))
        phase = rng.uniform(0, 2 * np.pi, n)
        upright = RADII[ring] * (np.cos(phase) + 1j * self.axis_ratio[ring] * np.sin(phase))
        return upright * np.exp(1j * self.angle[ring])

    def _sample(
        self, x: np.ndarray, y: np.ndarray, level: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        a, b, cos, sin = RADII, RADII * self.axis_ratio, np.cos(self.angle), np.sin(self.angle)
        to_circle = np.column_stack([cos / a, sin / a, -sin / b, cos / b])
        harmonics = np.column_stack([level, first.real, first.imag, second.real, second.imag])
        lit = np.count_nonzero(self.intensity > 1e-7) + 2
        return _fill(x, y, to_circle[:lit], harmonics)


def moment_ellipses(parts: list[tuple[float, Rings]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Semi-major axis, b/a and enclosed light of the isophotes of a sum of `parts`, each given with its flux.

    An isophote stands for the ellipse that has the same second moments as the region inside it.
    """
    edges = 0.3 * np.sinh(np.linspace(-4.2, 4.2, 201))  # finest at the centre, out to 10 r_eff
    x, width = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    intensity = np.sum([flux * part.intensity_on(x, x) for flux, part in parts], axis=0).ravel()
    brightest_first = np.argsort(-intensity)[: np.count_nonzero(intensity)]
    row, column = np.divmod(brightest_first, len(x))
    area = width[row] * width[column]

    def mean_inside(values: np.ndarray) -> np.ndarray:
        return np.cumsum(area * values) / np.cumsum(area)

    xx, yy, xy = mean_inside(x[column] ** 2), mean_inside(x[row] ** 2), mean_inside(x[column] * x[row])
    middle, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    sma = 2 * np.sqrt(middle + spread)
    axis_ratio = np.sqrt(np.maximum(middle - spread, 0) / (middle + spread))
    return np.maximum.accumulate(sma), axis_ratio, np.cumsum(area * intensity[brightest_first])


def _enclosed(intensity: np.ndarray, axis_ratio: np.ndarray) -> np.ndarray:
    """The light inside each ellipse, by the trapezium rule."""
    area = np.pi * RADII**2 * axis_ratio
    light = intensity * area
    light[1:] = (area[1:] - area[:-1]) * (intensity[1:] + intensity[:-1]) / 2
    return np.cumsum(light)


@kernel(fastmath=True)
def _fill(x: np.ndarray, y: np.ndarray, to_circle: np.ndarray, harmonics: np.ndarray) -> np.ndarray:
    """Give each point the intensity of the ellipse through it.

    A row of `to_circle` maps one ellipse onto the unit circle. A row of `harmonics` is its mean intensity, and the
    relative amplitudes of cos E, sin E, cos 2E and sin 2E around it.
    """

    def on_circle(k: int, px: float, py: float) -> tuple[float, float]:
        return to_circle[k, 0] * px + to_circle[k, 1] * py, to_circle[k, 2] * px + to_circle[k, 3] * py

    def distance2(k: int, px: float, py: float) -> float:
        u, v = on_circle(k, px, py)
        return u * u + v * v

    image = np.zeros((len(y), len(x)), np.float32)
    last = len(to_circle) - 1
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
            lopsided = 1 + harmonics[k, 1] * u + harmonics[k, 2] * v
            spiral = 1 + harmonics[k, 3] * (u * u - v * v) + harmonics[k, 4] * 2 * u * v
            image[j, i] = ((1 - t) * harmonics[k, 0] + t * harmonics[k + 1, 0]) * lopsided * spiral
    return image
