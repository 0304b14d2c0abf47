"""The sky that is left in an image after its subtraction."""

import numpy as np

from analysis_lib.cutout import Cutout
from analysis_lib.profiles.model import Sersic
from analysis_lib.profiles.window import median, robust_sigma


def edge_level(cutout: Cutout) -> float:
    """The median flux of the good pixels along the frame's edge."""
    edges = np.s_[:3], np.s_[-3:], np.s_[:, :3], np.s_[:, -3:]
    return median(np.concatenate([cutout.image[edge][~cutout.mask[edge]] for edge in edges]))


def sky_in_apertures(cutout: Cutout, diameter: float, rng: np.random.Generator, *, n: int = 100) -> np.ndarray:
    """The mean flux per pixel of the source-free pixels in random apertures of `diameter` arcsec.

    Of the `n` apertures tried, those that are more than a third covered by sources or bad pixels are dropped.
    """
    from photutils.aperture import CircularAperture
    from scipy.ndimage import gaussian_filter, maximum_filter

    smooth = gaussian_filter(np.where(cutout.mask, 0, cutout.image), 0.35 / cutout.pixel_scale)
    busy = cutout.mask | maximum_filter(smooth > 4 * robust_sigma(smooth), round(2 / cutout.pixel_scale) + 1)
    radius = diameter / 2 / cutout.pixel_scale
    if not 1 <= radius < min(busy.shape) / 2:
        raise ValueError(f"diameter is {diameter} arcsec: give one between two pixels and the width of the frame")
    apertures = CircularAperture(rng.uniform(radius, np.subtract(busy.shape[::-1], radius), (n, 2)), radius)
    flux, area = (
        apertures.do_photometry(np.where(busy, 0, plane), method="center")[0] for plane in (cutout.image, 1.0)
    )
    return (flux / np.maximum(area, 1))[area > 2 / 3 * apertures.area]


def sky_around(cutout: Cutout, sersic: Sersic) -> float | None:
    """The median flux, less the model's, of good pixels at 6-10 r_eff; None if the frame holds too few."""
    r_eff, (ny, nx) = sersic.r_eff / cutout.pixel_scale, cutout.image.shape
    half = max(10 * r_eff, 40)
    stride = 1 + int(min(2 * half, max(nx, ny)) / 100)
    rows, columns = (slice(int(max(0, c - half)), int(c + half), stride) for c in (sersic.y, sersic.x))
    radius = sersic.radius(np.arange(nx)[columns], np.arange(ny)[rows, None])
    distance = np.hypot(np.arange(nx)[columns] - sersic.x, np.arange(ny)[rows, None] - sersic.y)
    empty = (distance > 6 * r_eff) & ~cutout.mask[rows, columns]
    if np.count_nonzero(empty) < 400:
        return None
    return median(cutout.image[rows, columns][empty] - sersic.intensity_at(radius[empty] * cutout.pixel_scale))
