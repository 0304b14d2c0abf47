"""The galaxy as it would look with no PSF and no neighbours: an unblurred model plus the deconvolved residual.

The model carries most of the light and is known unblurred. The residual carries every change of shape with radius, so
leaving it blurred would pull the isophotes towards the model's one b/a.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from analysis_lib.compiled import kernel
from analysis_lib.cutout import Cutout
from analysis_lib.profiles.drawing import draw
from analysis_lib.profiles.ellipse import TABLE_STEPS
from analysis_lib.profiles.model import Sersic, sersic_b
from analysis_lib.profiles.window import Window

SOFTENING = 0.03  # of the deconvolution, which then amplifies no frequency more than threefold


@dataclass
class Deblurred:
    """The smooth `body` plus the `pixels` on a `window`, which hold the `core` and all else and are NaN where masked.

    `model` is the body as `fit_ellipse` takes it. Where its table is empty, the pixels hold the body too.
    """

    window: Window
    body: Sersic
    core: Sequence[Sersic]
    pixels: np.ndarray
    model: tuple
    _binned: dict[int, np.ndarray] = field(default_factory=dict)

    def binned(self, factor: int) -> np.ndarray:
        """The pixels, averaged in squares of 1, 2 or 4 on a side."""
        if factor > 1 and factor not in self._binned:
            self._binned[factor] = _halved(self.binned(factor // 2))
        return self._binned.get(factor, self.pixels)

    def slopes(self, sma: np.ndarray) -> np.ndarray:
        """The expected -dlnI/dlna at semi-major axes in the cutout's pixels."""
        arcsec, total, falling = sma * self.window.cutout.pixel_scale, 0.0, 0.0
        for part in (self.body, *self.core):
            light = part.intensity_at(arcsec) + (1e-20 * part.intensity + 1e-300) * (part is self.body)
            slope = sersic_b(part.index) / part.index * (arcsec / part.r_eff) ** (1 / part.index)
            total, falling = total + light, falling + light * slope
        return np.clip(falling / total, 0.1, 8)


def window_around(cutout: Cutout, galaxy: Sersic, sma: float, max_pixels: float) -> Window:
    """A window that holds an annulus of semi-major axis `sma` pixels, whatever its shape."""
    half = sma + 4
    return Window(cutout, galaxy.x, galaxy.y, (half, half), max_pixels=max_pixels, sky=galaxy.sky)


def deblur(window: Window, body: Sersic, core: Sequence[Sersic] = (), blurred: np.ndarray | None = None) -> Deblurred:
    """Take the PSF out of a window. `blurred` is the model of all that it holds, if that is more than the body."""
    pixels, good, table = window.image, window.weight > 0, np.empty(0)
    if blurred is None and window.psf is not None:
        blurred = window.blur(draw(window, [body]))
    if blurred is not None:
        pixels = (pixels - blurred) * good
        if window.psf is not None:
            power = window.transfer.real**2 + window.transfer.imag**2
            inverse = window.transfer.conj() * ((1 + SOFTENING) / (power + SOFTENING))
            pixels = window.filter(pixels, inverse)
        if core:
            pixels += draw(window, core)
        table = body.intensity_at(body.r_eff * (np.arange(6 * TABLE_STEPS) / TABLE_STEPS) ** 2) / window.noise
    a = body.r_eff / window.cutout.pixel_scale / window.binning
    b, cos, sin = a * body.axis_ratio, math.cos(math.radians(body.angle)), math.sin(math.radians(body.angle))
    form = (cos / a) ** 2 + (sin / b) ** 2, cos * sin * (a**-2 - b**-2), (sin / a) ** 2 + (cos / b) ** 2
    model = *window.locate(body.x, body.y), *form, table
    return Deblurred(window, body, core, np.where(good, pixels, np.float32(np.nan)), model)


@kernel
def _halved(image: np.ndarray) -> np.ndarray:
    """The means of squares of four pixels; NaN where fewer than two are known."""
    half = np.empty((image.shape[0] // 2, image.shape[1] // 2), np.float32)
    for j in range(half.shape[0]):
        for i in range(half.shape[1]):
            total, count = 0.0, 0
            for k in range(4):
                value = image[2 * j + k // 2, 2 * i + k % 2]
                if not math.isnan(value):
                    total, count = total + value, count + 1
            half[j, i] = total / count if count >= 2 else math.nan
    return half
