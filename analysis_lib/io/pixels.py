"""What only the pixels can tell: where there are no data, the sky level, and what a noise map holds."""

import numpy as np
from scipy import ndimage

from analysis_lib.io.planes import NOISE_KINDS

_NOISE_TOLERANCE = 5  # resampling smooths the noise, so a true map can exceed the measured scatter several times


def unobserved(image: np.ndarray) -> np.ndarray:
    """Pixels with no value, and the patches of exact zeros with which surveys fill the sky that they did not see."""
    zero = image == 0
    if zero.sum() < 9:
        return ~np.isfinite(image)
    return ~np.isfinite(image) | ndimage.binary_propagation(ndimage.binary_erosion(zero, np.ones((3, 3))), mask=zero)


def unsubtracted_sky(image: np.ndarray, bad: np.ndarray) -> float:
    """The level of the frame's border if it is a flat pedestal, 5 times its own scatter or more; otherwise 0.

    The light of a galaxy that fills the frame varies along the border, so it is not taken for sky.
    """
    border, width = ~bad, max(min(image.shape) // 10, 1)
    border[width:-width, width:-width] = False
    values = image[border if border.sum() > 20 else ~bad]
    if abs(np.median(values)) <= 5 * _scatter(values):
        return 0.0
    for _ in range(5):
        values = values[abs(values - np.median(values)) <= 3 * _scatter(values)]
    return float(values.mean())


def as_variance(noise: np.ndarray, kind: str | None, image: np.ndarray) -> np.ndarray:
    """Convert a noise map. One of no stated `kind` is read in the way that matches the scatter of `image`."""
    with np.errstate(divide="ignore", over="ignore"):
        readings = dict(zip(NOISE_KINDS, (noise, 1 / noise, noise * abs(noise)), strict=True))
    usable = np.isfinite(noise) & (noise > 0)
    if not usable.any():
        raise ValueError("its noise map has no positive value, so there are no data here")
    if kind in ("variance", "sigma"):
        return readings[kind]
    differences = np.where(usable, image, np.nan)[:, 3:] - image[:, :-3]  # far enough apart to be nearly independent
    measured = _scatter(differences[np.isfinite(differences)]) / np.sqrt(2)
    if not measured > 0:
        return readings[kind or "variance"]
    ratios = {name: np.sqrt(np.median(values[usable])) / measured for name, values in readings.items()}
    matches = [name for name, ratio in ratios.items() if 1 / _NOISE_TOLERANCE < ratio < _NOISE_TOLERANCE]
    if kind:  # weights are often only proportional to the inverse variance
        return readings[kind] if kind in matches else readings[kind] / ratios[kind] ** 2
    if not matches:
        raise ValueError(
            f"its noise map (median {np.median(noise[usable]):.3g}) is no variance, inverse variance or sigma of an "
            f"image that scatters by {measured:.3g}; end its name in _var, _ivar or _sigma, or leave it out"
        )
    return readings[min(matches, key=lambda name: abs(np.log(ratios[name])) - 0.3 * (name == "variance"))]


def resample(psf: np.ndarray, factor: float) -> np.ndarray:
    """The PSF on pixels `factor` times smaller, with the same middle."""
    offsets = [np.arange(-(half := int((n - 1) / 2 * factor)), half + 1) / factor + (n - 1) / 2 for n in psf.shape]
    return ndimage.map_coordinates(psf, np.meshgrid(*offsets, indexing="ij"), order=3)


def _scatter(values: np.ndarray) -> float:
    return 1.4826 * float(np.median(abs(values - np.median(values)))) if values.size else 0.0
