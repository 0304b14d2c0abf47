"""kcorrect's five galaxy templates (Blanton & Roweis 2007), their fluxes, and the mixture that fits given colours.

In order, they are a dusty population, a young burst, an intermediate-age one, an old one and a star-forming one.
"""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from astropy.io import fits
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline
from scipy.optimize import nnls

from analysis_lib.cosmology import distance_modulus
from analysis_lib.sample.photometry import Spectrum, response_matrix, rest_frame_energy

REDSHIFTS = np.linspace(0, 2, 1001)
MAGNITUDE_ERRORS = {"u": 0.05, "g": 0.02, "r": 0.02, "i": 0.02, "z": 0.03}  # kcorrect's floors for the SDSS


def kcorrect_file(name: str) -> Path:
    """A data file that kcorrect installs, found without the cost of importing kcorrect."""
    return Path(str(distribution("kcorrect").locate_file(f"kcorrect/data/{name}")))


@cache
def template_spectra() -> tuple[np.ndarray, np.ndarray]:
    """Wavelength (Angstrom), and the five fluxes (erg/s/cm^2/Angstrom) of one solar mass of stars at 10 pc."""
    with fits.open(kcorrect_file("templates/kcorrect-default-v4.fits")) as file:
        wavelength, flux = (file["FLUX"].data[name][0].astype(float) for name in ("wave", "flux"))
        return wavelength, flux.reshape(5, -1) / file["MREMAIN"].data[:, None]


@cache
def _fluxes_at_10_pc(band: str) -> np.ndarray:
    wavelength, fluxes = template_spectra()
    energy = [rest_frame_energy(Spectrum(wavelength, flux), 0.0) for flux in fluxes]
    return (energy @ response_matrix(band, REDSHIFTS)).T


def template_fluxes(redshift: ArrayLike, bands: str = "gri") -> np.ndarray:
    """Maggies from one solar mass of each template at `redshift` (above 0, up to 2), with shape (..., bands, 5)."""
    redshift = np.asarray(redshift, dtype=float)
    table = np.stack([_fluxes_at_10_pc(band) for band in bands], axis=1)
    nearby = make_interp_spline(REDSHIFTS, table, k=1)(redshift, extrapolate=False)
    return nearby * 10 ** (-0.4 * distance_modulus(redshift))[..., None, None]


def fit_templates(redshift: ArrayLike, magnitudes: ArrayLike, bands: str = "gri") -> np.ndarray:
    """The non-negative mass of each template that best fits each galaxy, as kcorrect finds it.

    Parameters
    ----------
    redshift : array_like
        Above 0, up to 2.
    magnitudes : array_like
        AB magnitudes with shape (galaxies, bands), free of Galactic extinction. NaN is missing.

    Returns
    -------
    ndarray
        Solar masses with shape (galaxies, 5); NaN for a galaxy with fewer than two bands.
    """
    errors = np.array([MAGNITUDE_ERRORS[band] for band in bands])
    maggies = 10 ** (-0.4 * np.asarray(magnitudes, dtype=float))
    design = template_fluxes(redshift, bands) / (maggies * errors)[..., None]
    known = np.isfinite(design).all(axis=2)
    masses = np.full((len(design), 5), np.nan)
    for row in np.flatnonzero(known.sum(axis=1) >= 2):
        masses[row] = nnls(design[row, known[row]], 1 / errors[known[row]], maxiter=500)[0]
    return masses
