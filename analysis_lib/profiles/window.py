"""The part of a cutout that one step works on: cropped, binned, in units of the noise, and ready for FFTs."""

import cmath
import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy import fft

from analysis_lib.compiled import kernel
from analysis_lib.cutout import Cutout

NO_VARIANCE = np.empty((0, 0))


def robust_sigma(values: np.ndarray) -> float:
    """The standard deviation of values scattered about zero, from their median size."""
    return 1.4826 * median(np.abs(values))


def median(values: np.ndarray) -> float:
    """The median of at most a few thousand evenly spaced values, or 0 if there are none."""
    sample = np.sort(values.ravel()[:: 1 + values.size // 3000])
    return float(sample[len(sample) // 2]) if len(sample) else 0.0


def pixel_noise(cutout: Cutout) -> float:
    """The typical noise of a pixel: from the variance plane, or else from differences between nearby pixels."""
    rows = np.s_[:: 1 + cutout.image.size // (6000 if cutout.variance is None else 1500)]
    image, good = cutout.image[rows], ~cutout.mask[rows]
    if cutout.variance is not None:
        noise = math.sqrt(median(cutout.variance[rows][good]))
    else:
        pairs = good[:, 3:] & good[:, :-3]
        steps = image[:, 3:][pairs] - image[:, :-3][pairs]
        noise = robust_sigma(steps[steps != 0]) / math.sqrt(2)
    # A drawing with no noise still needs a unit.
    return max(noise, 1e-6 * float(np.abs(image[good]).max(initial=0))) or 1.0


def psf_sigma(cutout: Cutout) -> float:
    """The width in pixels of a Gaussian that gathers as much noise as the PSF, or 0 without a PSF."""
    return 0.0 if cutout.psf is None else float(4 * np.pi * np.vdot(cutout.psf, cutout.psf)) ** -0.5


class Window:
    """A box around (x, y) with half-sides `half`, binned until it has about `max_pixels` pixels.

    `image` is (flux - sky) / `noise` per original pixel, and `weight` its inverse variance. Both are 0 on bad pixels
    and in a margin, which keeps a convolution from wrapping around.
    """

    def __init__(
        self,
        cutout: Cutout,
        x: float,
        y: float,
        half: tuple[float, float],
        *,
        max_pixels: float,
        sky: float = 0.0,
    ) -> None:
        ny, nx = cutout.image.shape
        x, y = min(max(x, 0), nx - 1), min(max(y, 0), ny - 1)
        x0, x1 = int(max(0, x - half[0])), int(min(nx, x + half[0] + 2))
        y0, y1 = int(max(0, y - half[1])), int(min(ny, y + half[1] + 2))
        self.cutout, self.psf, self.sky = cutout, cutout.psf, float(sky)
        self.noise, self.box = pixel_noise(cutout), np.s_[y0:y1, x0:x1]
        self.binning = max(1, math.ceil(math.sqrt((x1 - x0) * (y1 - y0) / max_pixels)))
        self.margin = math.ceil(3 * psf_sigma(cutout) / self.binning) + 1
        rows, columns = (
            fft.next_fast_len(math.ceil(n / self.binning) + 2 * self.margin, real=True) for n in (y1 - y0, x1 - x0)
        )
        self.shape = rows, columns
        self.origin = np.array([x0, y0]) + (self.binning - 1) / 2 - self.margin * self.binning
        self.image, self.weight = np.zeros((2, rows, columns), np.float32)
        variance = NO_VARIANCE if cutout.variance is None else cutout.variance
        layout = (x0, x1, y0, y1, self.binning, self.margin)
        _bin(cutout.image, variance, cutout.mask, layout, float(sky), self.noise, self.image, self.weight)

    @cached_property
    def transfer(self) -> np.ndarray:
        """The Fourier transform of the centred PSF and of the binning, at the window's frequencies."""
        assert self.psf is not None
        core = self.psf**2
        along_y = _waves(self.frequencies[0], core.sum(axis=1), self.binning)
        along_x = _waves(self.frequencies[1], core.sum(axis=0), self.binning)
        return along_y @ self.psf.astype(np.complex64) @ along_x.T

    @cached_property
    def frequencies(self) -> tuple[np.ndarray, np.ndarray]:
        """Cycles per window pixel, along y and along x."""
        return fft.fftfreq(self.shape[0]), fft.rfftfreq(self.shape[1])

    @cached_property
    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The cutout's x (a row) and y (a column) at the window's pixels."""
        x = self.origin[0] + self.binning * np.arange(self.shape[1])
        y = self.origin[1] + self.binning * np.arange(self.shape[0])
        return x.astype(np.float32), y.astype(np.float32)[:, None]

    def locate(self, x: Any, y: Any) -> tuple[Any, Any]:
        """The window's column and row, not rounded, at the cutout's (x, y)."""
        return (x - self.origin[0]) / self.binning, (y - self.origin[1]) / self.binning

    def nearest(self, x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of the window's pixel that is nearest to the cutout's (x, y)."""
        column, row = np.rint(self.locate(x, y)).astype(int)
        return row.clip(0, self.shape[0] - 1), column.clip(0, self.shape[1] - 1)

    def gaussian(self, sigma: float) -> np.ndarray:
        """The Fourier transform of a Gaussian of `sigma` window pixels."""
        along_y, along_x = (np.exp(-2 * (np.pi * sigma * f) ** 2) for f in self.frequencies)
        return np.outer(*(np.where(part > 1e-8, part, 0).astype(np.float32) for part in (along_y, along_x)))

    def filter(self, planes: np.ndarray, transfer: np.ndarray) -> np.ndarray:
        """Convolve one plane or several with the kernel whose Fourier transform is `transfer`."""
        return fft.irfft2(fft.rfft2(planes) * transfer, self.shape, overwrite_x=True)

    def blur(self, planes: np.ndarray) -> np.ndarray:
        """Convolve with the PSF, if there is one."""
        return planes if self.psf is None else self.filter(planes, self.transfer)

    def paste(self, plane: np.ndarray, frame: np.ndarray) -> None:
        """Write a plane of the window into its place in an array of the cutout's shape."""
        ny, nx = frame[self.box].shape
        unbinned = plane[self.margin :, self.margin :]
        if self.binning > 1:
            unbinned = unbinned.repeat(self.binning, axis=1).repeat(self.binning, axis=0)
        frame[self.box] = unbinned[:ny, :nx]


@kernel
def _waves(frequencies: np.ndarray, profile: np.ndarray, binning: int) -> np.ndarray:
    """A row for each frequency: its wave across the PSF's pixels, centred on `profile` and damped by the binning."""
    centre = total = 0.0
    for k in range(len(profile)):
        centre, total = centre + k * profile[k], total + profile[k]
    waves = np.empty((len(frequencies), len(profile)), np.complex64)
    for row, frequency in enumerate(frequencies):
        phase = 2 * math.pi * frequency / binning
        box = math.sin(phase * binning / 2) / (binning * math.sin(phase / 2)) if frequency else 1.0
        wave, turn = cmath.rect(box, phase * centre / total), cmath.rect(1.0, -phase)
        for k in range(len(profile)):
            waves[row, k], wave = wave, wave * turn
    return waves


@kernel
def _bin(
    image: np.ndarray,
    variance: np.ndarray,
    mask: np.ndarray,
    layout: tuple[int, int, int, int, int, int],
    sky: float,
    noise: float,
    mean: np.ndarray,
    weight: np.ndarray,
) -> None:
    x0, x1, y0, y1, binning, margin = layout
    width = x1 - x0
    counts, totals, variances = np.empty(width), np.empty(width), np.empty(width)
    for row, top in enumerate(range(y0, y1, binning)):
        counts[:], totals[:], variances[:] = 0.0, 0.0, 0.0
        for j in range(top, min(top + binning, y1)):  # down the columns first, which the compiler can vectorise
            values, bad = image[j, x0:x1], mask[j, x0:x1]
            spread = variance[j, x0:x1] if variance.size else values
            for i in range(width):
                counts[i] += 0.0 if bad[i] else 1.0
                totals[i] += 0.0 if bad[i] else values[i] - sky
                variances[i] += 0.0 if bad[i] else spread[i] if variance.size else noise**2
        if binning > 1:
            for column, left in enumerate(range(0, width, binning)):
                count = total = total_variance = 0.0
                for i in range(left, min(left + binning, width)):
                    count, total, total_variance = count + counts[i], total + totals[i], total_variance + variances[i]
                counts[column], totals[column], variances[column] = count, total, total_variance
        means, weights = mean[margin + row, margin:], weight[margin + row, margin:]
        for i in range(-(-width // binning)):
            enough = 2 * counts[i] >= binning**2
            means[i] = totals[i] / (counts[i] * noise) if enough else 0.0
            weights[i] = (counts[i] * noise) ** 2 / variances[i] if enough else 0.0
