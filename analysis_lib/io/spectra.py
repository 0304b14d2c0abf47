"""Spectra from the SDSS and BOSS (`spec-*`), the early SDSS (`spSpec-*`) and GAMA."""

import warnings
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.utils.exceptions import AstropyWarning
from scipy.ndimage import binary_dilation

from analysis_lib.sample import Spectrum

FLUX_UNIT = 1e-17  # erg/s/cm^2/Angstrom, in all of these surveys
MAX_PIXELS = 1_000_000


def _arrays(file: fits.HDUList) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Wavelength, flux, and a quantity that is above zero on good pixels: an error or an inverse variance."""
    header = file[0].header
    image = header["NAXIS"] == 2 and header["NAXIS2"] >= 3
    size = header["NAXIS1"] if image else file[1].header["NAXIS2"]
    if size > MAX_PIXELS:
        raise ValueError(f"it has {size} pixels, and the limit is {MAX_PIXELS}")
    if image and header.get("ROW1") == "Spectrum" and header.get("ROW3") == "Spectrum_nocalib":
        wavelength = header["CRVAL1"] + header["CD1_1"] * (np.arange(size) + 1 - header["CRPIX1"])
        # GAMA's resampling rings beside a gap, by up to thousands of times the galaxy's flux.
        beside_gap = binary_dilation(np.isnan(file[0].data[0]), iterations=2)
        return wavelength, file[0].data[0], np.where(beside_gap, 0, file[0].data[1])
    if image and header.get("ARRAY3") == "ERROR":
        return 10 ** (header["COEFF0"] + header["COEFF1"] * np.arange(size)), file[0].data[0], file[0].data[2]
    table = file[1].data
    return 10 ** table["loglam"].astype(float), table["flux"], table["ivar"]


def read_spectrum(path: str | Path) -> Spectrum:
    """Read a flux-calibrated SDSS, BOSS, `spSpec` or GAMA spectrum. Bad pixels become NaN."""
    path = Path(path)
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}")
    try:
        with warnings.catch_warnings(action="ignore", category=AstropyWarning), fits.open(path, memmap=False) as file:
            wavelength, flux, quality = _arrays(file)
            header = file[0].header
            # In the SDSS's files, RA and DEC are those of the plate.
            cards = next((pair for pair in (("PLUG_RA", "PLUG_DEC"), ("RAOBJ", "DECOBJ")) if pair[0] in header), None)
            ra, dec = (float(header.get(card, np.nan)) for card in cards or ("RA", "DEC"))
    except (KeyError, IndexError):
        raise ValueError(f"{path.name} is cut short, or is not an SDSS, BOSS, spSpec or GAMA spectrum") from None
    except (OSError, EOFError, TypeError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"{path.name} cannot be read as a spectrum; it may be empty or cut short: {reason}") from None
    good = np.isfinite(flux) & (quality > 0)
    if good.sum() < 2 or not (np.diff(wavelength) > 0).all():
        raise ValueError(f"{path.name} has {good.sum()} good pixels: it needs two or more, in order of wavelength")
    return Spectrum(wavelength, np.where(good, flux.astype(float) * FLUX_UNIT, np.nan), ra, dec)
