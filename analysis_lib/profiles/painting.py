"""Images of what was measured, on the cutout's own grid."""

import math
from collections.abc import Sequence

import numpy as np

from analysis_lib.compiled import kernel
from analysis_lib.cutout import Cutout
from analysis_lib.profiles.drawing import draw
from analysis_lib.profiles.growth import Ellipses
from analysis_lib.profiles.model import Sersic
from analysis_lib.profiles.window import Window

MAX_PIXELS = 2048**2  # a larger frame is painted in blocks


def paint(
    cutout: Cutout, sources: Sequence[Sersic], ellipses: Ellipses | None = None, levels: np.ndarray | None = None
) -> np.ndarray:
    """The blurred image of these profiles. From the first of the `ellipses` to the last, their `levels` take over."""
    frame, (ny, nx) = np.zeros(cutout.image.shape), cutout.image.shape
    if not sources:
        return frame
    window = Window(cutout, nx / 2, ny / 2, (nx, ny), max_pixels=MAX_PIXELS)
    light = draw(window, sources)
    if ellipses is not None and levels is not None:
        lit = levels > 0
        x, y = window.pixels
        _between_isophotes(light, x, y[:, 0], np.column_stack([*ellipses, levels / window.noise])[lit])
    window.paste(window.blur(light) * np.float64(window.noise), frame)
    return frame


@kernel
def _between_isophotes(light: np.ndarray, x: np.ndarray, y: np.ndarray, isophotes: np.ndarray) -> None:
    """Interpolate the logarithm of the level. A row of `isophotes` is sma, x, y, b/a, angle and level."""
    cos, sin, last = np.cos(isophotes[:, 4]), np.sin(isophotes[:, 4]), len(isophotes) - 1

    def distance(k: int, px: float, py: float) -> float:
        """1 on isophote k, and less inside it."""
        dx, dy = px - isophotes[k, 1], py - isophotes[k, 2]
        along, across = dx * cos[k] + dy * sin[k], (dy * cos[k] - dx * sin[k]) / isophotes[k, 3]
        return math.sqrt(along**2 + across**2) / isophotes[k, 0]

    for j in range(len(y) if last > 0 else 0):
        for i in range(len(x)):
            k = last
            while k >= 0 and distance(k, x[i], y[j]) < 1:
                k -= 1
            if k == last:  # the profile may go on, but no brighter than the last isophote
                light[j, i] = min(light[j, i], isophotes[last, 5])
            elif k >= 0 and isophotes[k, 0] * isophotes[k, 3] > 1:  # one sample cannot stand for a pixel in the cusp
                outside, inside = distance(k, x[i], y[j]), distance(k + 1, x[i], y[j])
                t = (outside - 1) / (outside - inside)
                light[j, i] = isophotes[k, 5] ** (1 - t) * isophotes[k + 1, 5] ** t
