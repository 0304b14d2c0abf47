"""Photometry through given ellipses: the brightness along each, the curve of growth, the total flux and r_eff."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from analysis_lib.compiled import kernel
from analysis_lib.profiles.deblur import Deblurred
from analysis_lib.profiles.ellipse import OK, fit_ellipse
from analysis_lib.profiles.isophotes import Held, Isophotes
from analysis_lib.profiles.model import Sersic

_ANOMALY = np.linspace(0, 2 * np.pi, 32, endpoint=False)


class Ellipses(NamedTuple):
    """Ellipses from the smallest to the largest, in the cutout's pixels, with angles in radians."""

    sma: np.ndarray
    x: np.ndarray
    y: np.ndarray
    q: np.ndarray
    angle: np.ndarray

    def outline(self) -> tuple[np.ndarray, np.ndarray]:
        """x and y of evenly spaced points, a row for each ellipse."""
        turned = np.exp(1j * self.angle[:, None]) * (np.cos(_ANOMALY) + 1j * self.q[:, None] * np.sin(_ANOMALY))
        return self.x[:, None] + self.sma[:, None] * turned.real, self.y[:, None] + self.sma[:, None] * turned.imag


class Growth(NamedTuple):
    """The flux `enclosed` by each ellipse, the `total`, the `tail` of it that is extrapolated, and r_eff in pixels.

    `slope` is dF/dlna at r_eff.
    """

    enclosed: np.ndarray
    total: float
    tail: float
    r_eff: float
    slope: float


def filled_in(found: Isophotes, fallback: Sersic, held: Held) -> Ellipses:
    """An ellipse at each radius: the isophote if it is good, or else the nearest that is."""
    good = np.flatnonzero(found.code == OK)
    if not len(good):
        return Ellipses(found.sma, *(np.full(len(found.sma), value) for value in held.applied_to(fallback)))
    nearest = good[np.abs(np.arange(len(found.sma))[:, None] - good).argmin(axis=1)]
    return Ellipses(found.sma, found.x[nearest], found.y[nearest], found.q[nearest], found.angle[nearest])


def smoothed(ellipses: Ellipses, found: Isophotes, fit: tuple, step: float, r_eff: float) -> Ellipses:
    """Ellipses that follow the galaxy's trend of shape, but not its noise, arms, knots or bar.

    Each leans towards the x, y, b/a and angle of the `fit` as far as its isophote is uncertain. If there is a bar, far
    thinner than the disc at 1.5 to 3 `r_eff` and lying across it, the disc's shape holds throughout. Then comes a
    running mean over a factor of 1.7 in radius each way.
    """
    shear, radius = -np.log(ellipses.q) * np.exp(2j * ellipses.angle), ellipses.sma / r_eff
    trust = np.where(found.code == OK, 1 / (1 + (found.q_error / found.q / 0.12) ** 2), 0)
    x, y = fit[0] + trust * (ellipses.x - fit[0]), fit[1] + trust * (ellipses.y - fit[1])
    outer = (radius > 1.5) & (radius < 3) & (trust > 0)
    disc = fitted = -math.log(fit[2]) * np.exp(2j * fit[3])
    if outer.any():
        disc = np.average(shear[outer], weights=trust[outer])
    shear = fitted + trust * (shear - fitted)
    across = np.abs(np.angle(shear * np.conj(disc))) > 2 * math.radians(35)
    bar = across & (np.abs(shear) > abs(disc) + 0.3) & (radius < 1.5)
    if bar.sum() * math.log1p(step) > 0.5:  # a knot spans less
        shear[radius < 3] = disc

    reach, n = round(math.log(1.7) / math.log1p(step)), len(radius)
    around = (np.arange(n)[:, None] + np.arange(-reach, reach + 1)).clip(0, n - 1)
    x, y, shear = (values[around].mean(axis=1) for values in (x, y, shear))
    return Ellipses(ellipses.sma, x, y, np.exp(-np.abs(shear)), np.angle(shear) / 2)


def envelope(found: Isophotes, rings: Ellipses, body: Sersic, pixel_scale: float) -> tuple[Sersic, int] | None:
    """An exponential through the last clear isophotes, if it outshines the body beyond them; and the last one's number.

    Many galaxies fade more slowly than their Sersic fit. That light must neither be lost nor be taken for sky.
    """
    clear = np.flatnonzero((found.level > 4 * found.level_error) & (found.code == OK))
    if not len(clear) or found.sma[clear[-1]] * pixel_scale < 2.5 * body.r_eff:
        return None
    outer = clear[-1]
    inner = np.abs(found.sma - found.sma[outer] / 1.4).argmin()
    if not found.level[inner] > 2 * found.level[outer]:
        return None
    sma = found.sma * pixel_scale
    scale_length = (sma[outer] - sma[inner]) / math.log(found.level[inner] / found.level[outer])
    shape = {"axis_ratio": rings.q[outer], "angle": math.degrees(rings.angle[outer])}
    disc = through(replace(body, r_eff=1.678 * scale_length, index=1.0, **shape), sma[outer], found.level[outer])
    further = 1.3 * sma[outer]
    return (disc, int(outer)) if disc.intensity_at(further) > 1.5 * body.intensity_at(further) else None


def through(profile: Sersic, sma: float, level: float) -> Sersic:
    """The profile, scaled to this brightness at `sma` arcsec."""
    unit = replace(profile, intensity=1.0)
    return replace(unit, intensity=float(np.fmax(level, 0) / unit.intensity_at(sma)))


def brightness(image: Deblurred, ellipses: Ellipses, step: float) -> np.ndarray:
    """The mean flux per pixel along each ellipse. Nothing is clipped, so every band sees the same."""
    window, levels = image.window, []
    column, row = window.locate(ellipses.x, ellipses.y)
    starts = np.column_stack([column, row, ellipses.q, ellipses.angle]).tolist()
    sizes, slopes = (ellipses.sma / window.binning).tolist(), image.slopes(ellipses.sma).tolist()
    for start, sma, slope in zip(starts, sizes, slopes, strict=True):
        binning = 2 if sma * start[2] > 14 else 1
        fit = fit_ellipse(
            image.binned(binning), binning, image.model, tuple(start), sma, step, slope, 0.0, (False,) * 3
        )
        levels.append(fit[6])
    return np.array(levels) * window.noise


def curve_of_growth(image: Deblurred, ellipses: Ellipses, last: int, beyond: Sersic | None) -> Growth:
    """Sum the light out to ellipse number `last`, and add the light `beyond` it.

    By default that is the body's, scaled to match the outermost rings. Inside, the body is integrated exactly and the
    pixels are summed. A masked pixel counts as the mean of its ring.
    """
    window, body = image.window, image.body
    scale, unit = window.cutout.pixel_scale, window.noise * window.binning**2
    column, row = window.locate(ellipses.x, ellipses.y)
    sma = ellipses.sma / window.binning
    sums, counts = _sums_within(image.pixels, column, row, sma, ellipses.q, ellipses.angle)
    area = np.pi * sma**2 * ellipses.q
    ring_sum, ring_count, ring_area, ring_sma2 = np.diff([sums, counts, area, sma**2], prepend=0)
    fewest = 0.25 * np.pi * ellipses.q * ring_sma2  # a few pixels must not speak for a whole ring
    filled = np.cumsum((ring_area - ring_count) * ring_sum / np.maximum(ring_count, fewest))
    model = _flux_within(body, ellipses, scale)
    enclosed = model + unit * (sums + filled)

    inner = max(0, min(last - 1, np.searchsorted(sma, sma[last] / 1.4) - 1))
    expected = model[last] - model[inner]
    ratio = np.clip(enclosed[last] - enclosed[inner], 0, 4 * expected) / expected if expected > 0 else 0.0
    tail = float(ratio * max(body.flux(scale) - model[last], 0))
    if beyond is not None:
        tail = beyond.flux(scale) * (1 - float(beyond.share_within(ellipses.sma[last] * scale)))
    total = enclosed[last] + tail

    rising = np.maximum.accumulate(np.append(0, enclosed[: last + 1]))
    radii = np.append(0, ellipses.sma[: last + 1])
    r_eff = float(np.interp(total / 2, rising, radii))
    slope = float(np.diff(np.interp([r_eff / 1.2, r_eff * 1.2], radii, rising))[0]) / (2 * math.log(1.2))
    return Growth(enclosed, float(total), tail, r_eff, slope)


def _flux_within(source: Sersic, ellipses: Ellipses, pixel_scale: float) -> np.ndarray:
    """A profile's flux inside each ellipse: a sum over thin wedges, in the frame where the profile is round."""
    along, across = source.circular(*ellipses.outline())
    edge = along + 1j * across
    wedges = np.angle(np.roll(edge, -1, axis=1) * np.roll(edge, 1, axis=1).conj()) / (4 * np.pi)
    return source.flux(pixel_scale) * (wedges * source.share_within(np.abs(edge) * pixel_scale)).sum(axis=1)


@kernel
def _sums_within(
    image: np.ndarray, x: np.ndarray, y: np.ndarray, sma: np.ndarray, q: np.ndarray, angle: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the number of the pixels that are not NaN inside each ellipse, from running sums along the rows."""
    ny, nx = image.shape
    running = np.zeros((ny, nx + 2, 2), np.float32)
    for j in range(ny):
        total = count = 0.0
        for i in range(nx):
            if not math.isnan(image[j, i]):
                total, count = total + image[j, i], count + 1
            running[j, i + 1, 0], running[j, i + 1, 1] = total, count
    totals, lines = np.zeros((2, len(sma))), 4  # each row of pixels is crossed by this many chords
    for k in range(len(sma)):
        a, b, cos, sin = sma[k], sma[k] * q[k], math.cos(angle[k]), math.sin(angle[k])
        height2 = (a * sin) ** 2 + (b * cos) ** 2
        top = math.sqrt(height2)
        for line in range(max(0, int(lines * (y[k] - top))), min(lines * ny, int(lines * (y[k] + top + 1)) + 1)):
            j, dy = line // lines, (line + 0.5) / lines - 0.5 - y[k]
            middle = x[k] + 0.5 + dy * (a * a - b * b) * sin * cos / height2
            half_chord = a * b * math.sqrt(max(height2 - dy * dy, 0.0)) / height2
            for side in (-1, 1):
                end = min(max(middle + side * half_chord, 0.0), float(nx))
                i, part = int(end), end - int(end)
                for m in range(2):
                    totals[m, k] += side * ((1 - part) * running[j, i, m] + part * running[j, i + 1, m]) / lines
    return totals[0], totals[1]
