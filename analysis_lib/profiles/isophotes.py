"""A galaxy's surface brightness and shape against radius, corrected for the PSF where one is given."""

import math

import numpy as np
from astropy import units
from astropy.table import Column, Table

from analysis_lib.cutout import Cutout
from analysis_lib.profiles.ellipse import OK, TABLE_STEPS, fit_ellipse
from analysis_lib.profiles.model import Sersic, draw_sersic, sersic_b
from analysis_lib.profiles.window import Window

MAX_DRIFT = 0.5  # r_eff
SOFTENING = 0.03  # of the deconvolution, which then amplifies no frequency more than threefold
DRIFTED = 4
STATUS = np.array(["ok", "mostly masked or outside the frame", "too faint", "did not converge", "centre drifted"])
MU = units.mag / units.arcsec**2
COLUMNS = {
    "sma": units.arcsec,
    "mu": MU,
    "mu_error": MU,
    "intensity": None,
    "axis_ratio": None,
    "axis_ratio_error": None,
    "angle": units.deg,
    "x": units.pix,
    "y": units.pix,
    "status": None,
}


def fit_isophotes(
    cutout: Cutout,
    sersic: Sersic,
    *,
    step: float = 0.2,
    max_radius: float = 5.0,
    clip: float = 3.0,
    max_pixels: int = 1200**2,
) -> Table:
    """Fit isophotes with free centre, b/a and angle, outwards and inwards from the Sersic fit's r_eff.

    If the cutout has a PSF, the isophotes are those of the unblurred Sersic model plus the deconvolved residual. An
    isophote that fails does not end the profile: the next starts from the last good one. Only a centre that drifts by
    more than 0.5 r_eff ends it, as in Kado-Fong et al. (2020).

    Parameters
    ----------
    cutout : Cutout
    sersic : Sersic
        From `fit_sersic`.
    step : float
        Each semi-major axis is ``1 + step`` times the one before (0.02 to 1).
    max_radius : float
        The last isophote is the first at or beyond this many r_eff (1 to 50).
    clip : float
        Sectors of an isophote that stray by more than this many sigma are left out (at least 2; inf for none).
    max_pixels : int
        A galaxy that covers more pixels than this is binned (at least 400).

    Returns
    -------
    astropy.table.Table
        A row per isophote: `sma` (arcsec), `mu` and `mu_error` (mag/arcsec^2), `intensity` (flux per pixel above the
        Sersic fit's sky), `axis_ratio`, `axis_ratio_error` (68%), `angle` (degrees from +x), `x` and `y` (0-based
        pixels) and `status`. The shape is NaN unless the status is ``"ok"``. If the Sersic fit failed, there is one
        row, which carries its status.
    """
    for name, value, low, high in [
        ("step", step, 0.02, 1),
        ("max_radius", max_radius, 1, 50),
        ("clip", clip, 2, math.inf),
        ("max_pixels", max_pixels, 400, math.inf),
    ]:
        if not low <= value <= high:
            raise ValueError(f"{name} is {value}: give a value from {low} to {high}")
    if sersic.status != "ok":
        return _table(*np.full((len(COLUMNS) - 1, 1), np.nan), np.array([sersic.status]))

    r_eff, last = sersic.r_eff / cutout.pixel_scale, math.ceil(math.log(max_radius) / math.log1p(step) - 1e-9)
    half = r_eff * ((1 + step) ** (last + 0.5) + MAX_DRIFT)
    window = Window(cutout, sersic.x, sersic.y, (half, half), max_pixels=max_pixels, sky=sersic.sky)
    size = r_eff / window.binning
    first = min(0, math.ceil(math.log(1.5 / size) / math.log1p(step)))
    radii = (1 + step) ** np.arange(first, last + 1.0)
    slopes = np.clip(sersic_b(sersic.index) / sersic.index * radii ** (1 / sersic.index), 0.1, 8)
    x0, y0 = ((sersic.x, sersic.y) - window.origin) / window.binning
    image, model = _deconvolved(window, sersic, cutout.pixel_scale)

    rows = np.full((len(radii), 8), np.nan)
    rows[:, 0] = DRIFTED
    for sweep in (range(-first, len(radii)), range(-first - 1, -1, -1)):
        start = (
            tuple(rows[-first, 1:5])
            if rows[-first, 0] == OK
            else (x0, y0, sersic.axis_ratio, math.radians(sersic.angle))
        )
        for k in sweep:
            row = fit_ellipse(image, (x0, y0, *model), start, radii[k] * size, float(step), slopes[k], float(clip))
            if row[0] == OK and math.hypot(row[1] - x0, row[2] - y0) > MAX_DRIFT * size:
                break
            rows[k], start = row, row[1:5] if row[0] == OK else start

    code = rows[:, 0].astype(int)
    rows[code != OK, 1:6] = np.nan
    _, x, y, q, angle, q_error, level, level_error = rows.T
    # Noise in any direction makes a round isophote flatter. This takes that bias off.
    flatness, scatter = -np.log(q), q_error / q
    q = np.exp(-np.sqrt(np.maximum(flatness**2 + scatter**2 * np.expm1(-((flatness / scatter) ** 2)), 0)))
    if cutout.psf is not None:  # pixels blur a thin ellipse a little, in a way that no PSF pins down
        q_error = np.hypot(q_error, 0.03 * (1 - q**2) / (q * (radii * size) ** 2))
    mu = cutout.surface_brightness(level * window.noise)
    mu_error = 2.5 / math.log(10) * level_error / np.where(level > 0, level, np.nan)
    x, y = window.origin[0] + x * window.binning, window.origin[1] + y * window.binning
    shape = q, q_error, np.degrees(angle) % 180, x, y
    return _table(radii * sersic.r_eff, mu, mu_error, level * window.noise, *shape, STATUS[code])


def half_light_radius(sersic: Sersic, profile: Table) -> float:
    """The semi-major axis, in arcsec, of the isophote that holds half the light.

    A Sersic fit has one b/a, so it reads too small for a galaxy that grows rounder outwards. Here it only bridges and
    extends the isophotes. The result is kept within 25% of its r_eff, because faint outskirts are easily misjudged.
    """
    sma, intensity, q, error = (np.asarray(profile[name]) for name in ("sma", "intensity", "axis_ratio", "mu_error"))
    good = np.isfinite(q) & (error < 0.2)
    if good.sum() < 3:
        return sersic.r_eff
    a = sersic.r_eff * np.geomspace(0.003, 30, 400)
    middle = np.sqrt(a[1:] * a[:-1])
    excess = np.log(intensity[good] / (sersic.intensity_at(sma[good]) + 1e-30 * sersic.intensity))
    light = sersic.intensity_at(middle) * np.exp(np.interp(middle, sma[good], excess))
    enclosed = np.maximum.accumulate(np.cumsum(light * np.diff(a**2 * np.interp(a, sma[good], q[good]))))
    return float(np.clip(np.interp(enclosed[-1] / 2, enclosed, a[1:]), 0.8 * sersic.r_eff, 1.25 * sersic.r_eff))


def _deconvolved(window: Window, sersic: Sersic, pixel_scale: float) -> tuple[np.ndarray, tuple]:
    """The image to sample (NaN where masked), and the smooth model to add to it, as `fit_ellipse` takes them.

    The model carries most of the light and is known unblurred. The residual carries every change of shape with
    radius, so leaving it blurred would pull the isophotes towards the model's one b/a.
    """
    image, good, table = window.image, window.weight > 0, np.empty(0)
    if window.psf is not None:
        blurred = window.blur(draw_sersic(window, sersic.vector(pixel_scale, window.noise))[0])
        inverse = (1 + SOFTENING) * window.transfer.conj() / (np.abs(window.transfer) ** 2 + SOFTENING)
        image = window.filter((image - blurred) * good, inverse)
        table = sersic.intensity_at(sersic.r_eff * (np.arange(6 * TABLE_STEPS) / TABLE_STEPS) ** 2) / window.noise
    a = sersic.r_eff / pixel_scale / window.binning
    b, cos, sin = a * sersic.axis_ratio, math.cos(math.radians(sersic.angle)), math.sin(math.radians(sersic.angle))
    form = (cos / a) ** 2 + (sin / b) ** 2, cos * sin * (a**-2 - b**-2), (sin / a) ** 2 + (cos / b) ** 2
    return np.where(good, image, np.float32(np.nan)), (*form, table)


def _table(*columns: np.ndarray) -> Table:
    named = zip(columns, COLUMNS.items(), strict=True)
    return Table([Column(values, name, unit=unit, copy=False) for values, (name, unit) in named], copy=False)
