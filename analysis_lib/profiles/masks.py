"""Mask the sources around and on top of a galaxy, but not the galaxy's own clumps."""

import math
from collections.abc import Sequence

import numpy as np

from analysis_lib.compiled import kernel
from analysis_lib.cutout import Cutout
from analysis_lib.profiles.drawing import draw
from analysis_lib.profiles.model import Sersic
from analysis_lib.profiles.window import Window, psf_sigma, robust_sigma

THRESHOLD = 3.5  # sigma of the filtered image
CONTRAST = 0.1  # a source also stands out by this fraction of the smooth light under it
RINGS = 21  # each a third of r_eff wide
BODY = 0.15  # the galaxy's body is brighter than this share of its intensity at r_eff: out to 2.1 r_eff in a disc


def mask_neighbours(
    cutout: Cutout, sersic: Sersic, *, others: Sequence[Sersic] = (), reach: float = 6.5, max_pixels: int = 160**2
) -> np.ndarray:
    """Find the pixels that belong to other sources.

    The Sersic model is subtracted, and peaks are detected in what is left at high spatial frequency, where the galaxy's
    smooth outskirts have no power. A peak is spared as the galaxy's own if it sits on the bright body of the galaxy,
    arms included, and is not much brighter than that; or if it has a twin on the far side of the centre. Every other
    peak is masked as far as its light keeps falling, and a little beyond, but not where the body outshines it.

    Parameters
    ----------
    cutout : Cutout
    sersic : Sersic
        A fit to the galaxy, which may be rough.
    others : sequence of Sersic
        Sources that are modelled too. They are subtracted, and not masked.
    reach : float
        Half the side of the box that is searched, in r_eff.
    max_pixels : int
        A larger box is binned.

    Returns
    -------
    (ny, nx) bool array
        True on other sources. The cutout's own mask is not included.
    """
    mask = np.zeros(cutout.image.shape, bool)
    if sersic.status != "ok":
        return mask
    r_eff = sersic.r_eff / cutout.pixel_scale
    half = max(reach * r_eff, 40)
    window = Window(cutout, sersic.x, sersic.y, (half, half), max_pixels=max_pixels, sky=sersic.sky)
    good = window.weight > 0
    model = window.blur(draw(window, [sersic, *others]))
    model += _ring_medians(window, sersic, r_eff, window.image - model)
    sigma = max(0.75 * (psf_sigma(cutout) or 2.0) / window.binning, 0.7)
    kernels = np.stack([window.gaussian(sigma), window.gaussian(3.5 * sigma)])
    residual, broad = window.filter((window.image - model) * good, kernels)
    sharp = residual - broad
    noise = max(robust_sigma(sharp[good]), 0.02 / window.binning)
    rows, columns = np.nonzero(_peaks(sharp, sharp > THRESHOLD * noise + CONTRAST * np.abs(model + broad.clip(0))))

    x, y = window.origin[0] + columns * window.binning, window.origin[1] + rows * window.binning
    height, radius = sharp[rows, columns], sersic.radius(x, y) / r_eff
    body = BODY * sersic.intensity / window.noise
    arm = _surroundings(residual, rows, columns, 4 * sigma).clip(0, 2 * model[rows, columns].clip(0) + 0.7 * body)
    under = model[rows, columns] + arm
    # The brighter the galaxy under a peak, the higher its own knots may stand.
    knot = (under > body / 5) & (height < under * np.minimum(0.5 + 1.5 * under / body, 2))
    knot &= (radius < 4) | (height < model[rows, columns])
    opposite = sharp[window.nearest(2 * sersic.x - x, 2 * sersic.y - y)]
    twin = (np.abs(opposite / height - 1) < 0.4) & (radius < 4)
    other = ~(knot | twin)
    floor = np.maximum(1.5 * noise, 0.15 * model)
    found = _footprints(residual, floor, rows[other], columns[other], sigma)
    window.paste(found & ~((model > body / 3) & (residual < 0.3 * model)), mask)
    return mask


def _surroundings(image: np.ndarray, rows: np.ndarray, columns: np.ndarray, radius: float) -> np.ndarray:
    """The median of the image on a circle around each of these pixels."""
    turn = np.linspace(0, 2 * np.pi, 13, endpoint=False)[:, None]
    j = np.rint(rows + radius * np.sin(turn)).astype(int).clip(0, image.shape[0] - 1)
    i = np.rint(columns + radius * np.cos(turn)).astype(int).clip(0, image.shape[1] - 1)
    return np.sort(image[j, i], axis=0)[6]


def _ring_medians(window: Window, sersic: Sersic, r_eff: float, residual: np.ndarray) -> np.ndarray:
    """What the model misses all the way round, such as a faint envelope, which belongs to the galaxy."""
    ring = np.minimum(sersic.radius(*window.pixels) / max(r_eff / 3, window.binning), RINGS)
    some = np.s_[:: 1 + window.shape[0] // 60, :: 1 + window.shape[1] // 60]
    inside = (window.weight[some] > 0) & (ring[some] < RINGS)
    rings, values = ring[some][inside].astype(int), residual[some][inside]
    counts, ordered = np.bincount(rings, minlength=RINGS), values[np.lexsort((values, rings))]
    medians = np.where(counts >= 8, np.append(ordered, 0)[counts.cumsum() - (counts + 1) // 2], 0)
    return np.interp(ring, np.append(np.arange(RINGS) + 0.5, RINGS), np.append(medians, 0)).astype(np.float32)


@kernel
def _peaks(image: np.ndarray, detected: np.ndarray) -> np.ndarray:
    """The detected pixels that have no higher neighbour."""
    for j in range(image.shape[0]):
        for i in range(image.shape[1]):
            if detected[j, i]:
                for v in range(max(j - 1, 0), min(j + 2, image.shape[0])):
                    for u in range(max(i - 1, 0), min(i + 2, image.shape[1])):
                        detected[j, i] &= image[v, u] <= image[j, i]
    return detected


@kernel
def _footprints(
    image: np.ndarray, floor: np.ndarray, rows: np.ndarray, columns: np.ndarray, sigma: float
) -> np.ndarray:
    """Walk downhill from each peak until the light levels off or meets `floor`, and add a border for the wings."""
    ny, nx = image.shape
    mask, seen, queue = np.zeros((ny, nx), np.bool_), np.zeros((ny, nx), np.bool_), np.empty(ny * nx, np.int64)
    for k in range(len(rows)):
        queue[0], head, tail = rows[k] * nx + columns[k], 0, 1
        seen[rows[k], columns[k]] = True
        while head < tail:
            j, i = divmod(queue[head], nx)
            head += 1
            distance, at_border = math.hypot(j - rows[k], i - columns[k]), False
            for v, u in ((j - 1, i), (j + 1, i), (j, i - 1), (j, i + 1)):
                if 0 <= v < ny and 0 <= u < nx and not seen[v, u]:
                    falling = distance < sigma or image[v, u] < image[j, i] * (1 - 0.04 / sigma)
                    if falling and image[v, u] > floor[v, u]:
                        seen[v, u], queue[tail], tail = True, v * nx + u, tail + 1
                    else:
                        at_border = True
            border = sigma + min(0.25 * distance, 6 * sigma) if at_border else 0.0
            for v in range(max(0, j - int(border)), min(ny, j + int(border) + 1)):
                width = int(math.sqrt(border**2 - (v - j) ** 2))
                mask[v, max(0, i - width) : i + width + 1] = True
    return mask
