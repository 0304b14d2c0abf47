"""The sky that is left in an image after its subtraction."""

import numpy as np

from analysis_lib.cutout import Cutout
from analysis_lib.profiles.model import Sersic
from analysis_lib.profiles.window import median


def edge_level(cutout: Cutout) -> float:
    """The median flux of the good pixels along the frame's edge."""
    edges = np.s_[:3], np.s_[-3:], np.s_[:, :3], np.s_[:, -3:]
    return median(np.concatenate([cutout.image[edge][~cutout.mask[edge]] for edge in edges]))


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
