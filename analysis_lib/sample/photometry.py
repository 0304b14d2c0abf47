"""What a spectrum looks like through the SDSS filters, where it is and at any other redshift."""

from functools import cache
from typing import NamedTuple

import numpy as np

# Spectra are summed into these rest-frame bins (Angstrom), so that one matrix serves every galaxy.
EDGES = np.geomspace(900, 11_500, 1101)
CENTRES = np.sqrt(EDGES[1:] * EDGES[:-1])
PHOTON_ENERGY = 1.98644586e-8  # h c, in erg Angstrom
END_PIXELS = 100  # beyond either end, a spectrum continues at the median of this many pixels
MIN_COVERAGE = 0.9  # share of a filter's response that must fall on good pixels


class Spectrum(NamedTuple):
    """Observed `wavelength` (Angstrom, increasing) and `flux` (erg/s/cm^2/Angstrom, NaN where bad).

    The position (degrees) and the survey's redshift are NaN if they are not known.
    """

    wavelength: np.ndarray
    flux: np.ndarray
    ra: float = np.nan
    dec: float = np.nan
    redshift: float = np.nan


@cache
def filter_curve(band: str) -> tuple[np.ndarray, np.ndarray, float]:
    """Wavelength (Angstrom), response and AB zero point (photons/s/cm^2) of an SDSS band (Doi et al. 2010)."""
    from speclite.filters import load_filter

    if band not in tuple("ugriz"):
        raise ValueError(f"There is no SDSS band {band!r}: choose one of u, g, r, i and z")
    curve = load_filter(f"sdss2010-{band}")
    return curve.wavelength, curve.response, curve.ab_zeropoint.value


def response_matrix(band: str, redshifts: np.ndarray) -> np.ndarray:
    """Maggies per erg/s/cm^2 in each rest-frame bin, with shape (bins, redshifts). Distance plays no part."""
    wavelength, response, zero_point = filter_curve(band)
    observed = np.outer(CENTRES, 1 + redshifts)
    return np.interp(observed, wavelength, response, left=0, right=0) * observed / (PHOTON_ENERGY * zero_point)


def rest_frame_energy(spectrum: Spectrum, redshift: float) -> np.ndarray:
    """The flux in each rest-frame bin, in erg/s/cm^2. Bad pixels are bridged by straight lines."""
    good = np.isfinite(spectrum.flux)
    wavelength, flux = spectrum.wavelength[good], spectrum.flux[good]
    edges = EDGES * (1 + redshift)
    running = np.concatenate([[0], np.cumsum(np.diff(wavelength) * (flux[1:] + flux[:-1]) / 2)])
    blue, red = np.median([flux[:END_PIXELS], flux[-END_PIXELS:]], axis=1)
    beyond = blue * np.minimum(edges - wavelength[0], 0) + red * np.maximum(edges - wavelength[-1], 0)
    return np.diff(np.interp(edges, wavelength, running) + beyond)


def covers(spectrum: Spectrum, band: str) -> bool:
    """Whether enough of the band falls on good pixels for its magnitude to be measured."""
    wavelength, response, _ = filter_curve(band)
    good = np.interp(wavelength, spectrum.wavelength, np.isfinite(spectrum.flux), left=0, right=0)
    return bool(good @ response >= MIN_COVERAGE * response.sum())


def synthetic_magnitude(spectrum: Spectrum, band: str = "r") -> float:
    """The AB magnitude of a spectrum in an SDSS band; NaN if it does not cover the band, or has no light there."""
    if not covers(spectrum, band):
        return np.nan
    maggies = rest_frame_energy(spectrum, 0.0) @ response_matrix(band, np.zeros(1))[:, 0]
    return float(-2.5 * np.log10(maggies)) if maggies > 0 else np.nan
