"""Measure one galaxy from start to finish: mask, Sersic fit and isophotes."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from analysis_lib.cosmology import kpc_per_arcsec
from analysis_lib.cutout import Cutout
from analysis_lib.profiles.isophotes import fit_isophotes, half_light_radius
from analysis_lib.profiles.masks import mask_neighbours
from analysis_lib.profiles.model import Sersic
from analysis_lib.profiles.sersic import COARSE, ROUGHNESS, fit_sersic
from analysis_lib.profiles.sky import edge_level, sky_around

RADII = (1, 2, 3, 4)
Unit = Literal["r_eff", "arcsec"]


@dataclass(frozen=True, eq=False, repr=False)
class Galaxy:
    """A measured galaxy.

    Attributes
    ----------
    cutout : Cutout
        As it was given.
    mask : (ny, nx) bool array
        True on the pixels that were not used: bad ones and other sources.
    sersic : Sersic
    profile : astropy.table.Table
        The isophotes; see `fit_isophotes`.
    r_eff : float
        The semi-major axis of the isophote that holds half the light, in arcsec. It is close to `sersic.r_eff`, and
        equal to it under the paper's method.
    """

    cutout: Cutout
    mask: np.ndarray
    sersic: Sersic
    profile: Table
    r_eff: float

    @property
    def status(self) -> str:
        """``"ok"`` if b/a is known at 1, 2, 3 and 4 r_eff, or else the first of these that it lacks, and why."""
        if self.sersic.status != "ok":
            return self.sersic.status
        radius, status = np.asarray(self.profile["sma"]) / self.r_eff, np.asarray(self.profile["status"])
        for wanted, axis_ratio in zip(RADII, self.axis_ratio_at(RADII), strict=True):
            if np.isnan(axis_ratio) and wanted <= radius[-1]:
                nearest = np.argmin(np.where(status == "ok", np.inf, np.abs(np.log(radius / wanted))))
                return f"{status[nearest]} at {wanted} r_eff"
        return "ok"

    def axis_ratio_at(self, radii: ArrayLike, *, unit: Unit = "r_eff") -> np.ndarray:
        """b/a at semi-major axes in units of r_eff, or in arcsec; NaN where it was not measured.

        For a fixed physical radius, pass ``kpc / kpc_per_arcsec(redshift)`` with ``unit="arcsec"``.
        """
        return np.add(*self._shares("axis_ratio", radii, unit))

    def axis_ratio_error_at(self, radii: ArrayLike, *, unit: Unit = "r_eff") -> np.ndarray:
        """The 68% error of `axis_ratio_at`."""
        inner, outer = self._shares("axis_ratio_error", radii, unit)
        return np.sqrt(inner**2 + outer**2 + 0.6 * inner * outer)  # neighbouring isophotes share pixels and sources

    def mu_at(self, radii: ArrayLike, *, unit: Unit = "r_eff") -> np.ndarray:
        """Surface brightness in mag/arcsec^2, at radii as for `axis_ratio_at`."""
        return np.add(*self._shares("mu", radii, unit))

    def ellipses(self) -> dict[int, tuple[float, float, float, float, float]]:
        """For drawing: x, y, a and b in pixels, and the angle in degrees, at each of 1 to 4 r_eff that was measured."""
        good, found = self.profile[np.isfinite(self.profile["axis_ratio"])], {}
        for radius, q in zip(RADII, self.axis_ratio_at(RADII), strict=True):
            if np.isfinite(q):
                nearest, a = good[np.argmin(abs(good["sma"] - radius * self.r_eff))], radius * self.r_eff
                a /= self.cutout.pixel_scale
                found[radius] = nearest["x"], nearest["y"], a, a * q, nearest["angle"]
        return found

    def row(self, radii: Sequence[float] = RADII, kpc: Sequence[float] = (), redshift: float = np.nan) -> dict:
        """One row of a table of galaxies, with the keys of `row_units`.

        It is measured at `radii` in units of r_eff, and at the physical radii `kpc` for a galaxy at `redshift`.
        """
        fit = self.sersic
        at = np.append(radii, np.divide(kpc, kpc_per_arcsec(redshift if redshift > 0 else np.nan) * self.r_eff))
        shape = np.column_stack([self.axis_ratio_at(at), self.axis_ratio_error_at(at), self.mu_at(at)]).ravel()
        values = [self.r_eff, fit.r_eff, fit.index, fit.axis_ratio, fit.angle, fit.magnitude, *shape.tolist()]
        return dict(zip(row_units(radii, kpc), [self.status, *values], strict=True))

    def __repr__(self) -> str:
        return f"Galaxy({self.cutout.name!r}, r_eff = {self.r_eff:.2f} arcsec, {self.status})"

    def _shares(self, column: str, radii: ArrayLike, unit: Unit) -> tuple[np.ndarray, np.ndarray]:
        """The two terms of a linear interpolation between good isophotes, which may bridge one failed isophote."""
        if unit not in ("r_eff", "arcsec"):
            raise ValueError(f"unit is {unit!r}: give 'r_eff' or 'arcsec'")
        wanted = np.asarray(radii, dtype=float) * (self.r_eff if unit == "r_eff" else 1)
        sma, values = np.asarray(self.profile["sma"]), np.asarray(self.profile[column])
        good = np.flatnonzero(np.isfinite(values))
        if not len(good):
            return wanted * np.nan, wanted * np.nan
        inner = good[np.maximum(np.searchsorted(sma[good], wanted * (1 + 1e-9)) - 1, 0)]
        outer = good[np.minimum(np.searchsorted(sma[good], wanted * (1 - 1e-9)), len(good) - 1)]
        known = (sma[inner] <= wanted * (1 + 1e-9)) & (sma[outer] >= wanted * (1 - 1e-9)) & (outer - inner <= 2)
        t = np.where(known, (wanted - sma[inner]) / np.where(outer > inner, sma[outer] - sma[inner], np.inf), np.nan)
        return (1 - t) * values[inner], t * values[outer]


def row_units(radii: Sequence[float] = RADII, kpc: Sequence[float] = ()) -> dict[str, str | None]:
    """The keys of `Galaxy.row`, in order, each with its unit."""
    units = {"status": None, "r_eff": "arcsec", "sersic_r_eff": "arcsec", "sersic_index": None}
    units |= {"sersic_axis_ratio": None, "sersic_angle": "deg", "magnitude": "mag"}
    places = [f"{radius:g}re" for radius in radii] + [f"{radius:g}kpc" for radius in kpc]
    if len(set(places)) < len(places):
        raise ValueError(f"radii are {', '.join(places)}: give each radius once")
    for place in places:
        units |= {f"axis_ratio_{place}": None, f"axis_ratio_error_{place}": None, f"mu_{place}": "mag / arcsec2"}
    return units


def measure_galaxy(
    cutout: Cutout, *, method: Literal["ours", "paper"] = "ours", step: float = 0.2, max_radius: float = 5.0
) -> Galaxy:
    """Mask the neighbours of the galaxy at a cutout's centre, fit a Sersic profile, and fit isophotes.

    Hard pixels never raise an error: the result's `status` says what could not be measured. A large galaxy is binned,
    to no fewer than about ten pixels per r_eff.

    Parameters
    ----------
    cutout : Cutout
    method : {"ours", "paper"}
        ``"ours"`` corrects for the PSF, if the cutout has one, and takes r_eff from the isophotes. ``"paper"``
        ignores the PSF and takes the Sersic fit's r_eff, as Kado-Fong et al. (2020) do.
    step, max_radius : float
        See `fit_isophotes`.

    Returns
    -------
    Galaxy
    """
    if method not in ("ours", "paper"):
        raise ValueError(f"method is {method!r}: give 'ours' or 'paper'")
    work = copy.copy(cutout)
    if method == "paper":
        work.psf = None
    sersic = fit_sersic(work, sky=edge_level(work), roughness=ROUGHNESS, max_pixels=COARSE)
    for _ in range(3):  # until the mask was made with a fit like the one that it leads to
        if sersic.status != "ok":
            break
        rough = sersic
        work.mask = cutout.mask | mask_neighbours(work, rough, reach=1.3 * max(max_radius, 5))
        sersic = fit_sersic(work, start=rough, sky=sky_around(work, rough), roughness=ROUGHNESS, max_pixels=128**2)
        if abs(sersic.r_eff / rough.r_eff - 1) < 0.1:
            break
    pixels = int((64 * min(max(max_radius, 5), 50)) ** 2)
    profile = fit_isophotes(work, sersic, step=step, max_radius=max_radius, max_pixels=pixels)
    r_eff = sersic.r_eff if method == "paper" else half_light_radius(sersic, profile)
    return Galaxy(cutout, work.mask, sersic, profile, r_eff)
