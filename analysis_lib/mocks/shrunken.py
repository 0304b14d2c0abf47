"""A real galaxy as a mock: its image, shrunk and dimmed, with what was measured at full resolution as the truth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import affine_transform

from analysis_lib.mocks.light import Neighbour, total_flux


def lift_from_sky(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The image less the sky at its rim, fading to nothing at the edges; and the window that fades it."""
    from scipy.signal.windows import tukey  # half a second, which each worker would otherwise spend

    window = np.outer(*(tukey(side, 0.2) for side in image.shape))
    sky = np.nanmedian(image[window < 0.5])
    return np.nan_to_num(image - sky) * window, window


@dataclass(frozen=True, eq=False)
class RealGalaxy:
    """A real galaxy's image, to be drawn at any size, brightness and angle.

    The image is taken as the true light: its own seeing, noise and faint neighbours shrink with it.

    Parameters
    ----------
    name : str
    image : (ny, nx) array
        From `lift_from_sky`.
    centre : (x, y)
        In 0-based pixels.
    half_light : float
        r_eff as measured on `image`, in pixels.
    shapes : (2, n) array
        Radii in units of r_eff, and the b/a that was measured there (NaN where none was).
    magnitude, r_eff, angle : float
        How to draw it: the total magnitude, r_eff in arcsec, and the degrees by which it is turned.
    neighbours : tuple of Neighbour
    """

    name: str
    image: np.ndarray
    centre: tuple[float, float]
    half_light: float
    shapes: np.ndarray
    magnitude: float = 20.0
    r_eff: float = 2.0
    angle: float = 0.0
    neighbours: tuple[Neighbour, ...] = ()

    @property
    def finest(self) -> float:
        """The largest cell, in arcsec, that samples this galaxy's light well: one of its shrunken pixels."""
        return self.r_eff / self.half_light

    def truth(self, radii: ArrayLike) -> tuple[float, np.ndarray]:
        """r_eff in arcsec, and the b/a at full resolution at `radii` in units of it."""
        return self.r_eff, np.interp(np.asarray(radii, dtype=float), *self.shapes)

    def light(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Flux (zero point 27) in each cell of a square grid, whose coordinates are arcsec from the centre."""
        cos, sin = np.cos(np.radians(self.angle)), np.sin(np.radians(self.angle))
        to_pixels = np.array([[cos, -sin], [sin, cos]]) / self.finest  # acts on (y, x)
        cell = x[1] - x[0]
        corner = np.array(self.centre[::-1]) + to_pixels @ [y[0], x[0]]
        resampled = affine_transform(self.image, to_pixels * cell, corner, (len(y), len(x)), np.float32, order=1)
        return resampled * float(total_flux(self.magnitude) / self.image.sum() * (cell / self.finest) ** 2)
