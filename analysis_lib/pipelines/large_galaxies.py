"""The large real galaxies of the example data, measured at full resolution so that they can serve as truth."""

from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.stats import mad_std

from analysis_lib.mocks.shrunken import RealGalaxy, lift_from_sky
from analysis_lib.profiles import Cutout, measure_galaxy
from analysis_lib.profiles.galaxy import RADII

# Each galaxy's file in the example data, and its arcsec per pixel. That of the round spiral is not known.
LARGE_GALAXIES = {
    "Spiral with a bulge": ("images/spiral/PS1_r.fits", 0.25),
    "Round spiral": ("images/statmorph/slice.fits", 0.2),
    "IC 3478": ("images/sdss_imfit/ic3478rss_256.fits", 0.396),
    "J114842": ("images/hsc_carpenter/J114842.49+023037.95_HSC-i.fits", 0.168),
} | {
    f"GAMA {number}": (f"images/gama_kids/G{number}fitim.fits", 0.2)
    for number in (265911, 265940, 266033, 266662, 267489, 267525)
}


def large_galaxies(data: Path) -> list[RealGalaxy]:
    """Each of `LARGE_GALAXIES`, from the folder of example data."""
    return [_measured(name, data / file, pixel_scale) for name, (file, pixel_scale) in LARGE_GALAXIES.items()]


def _measured(name: str, path: Path, pixel_scale: float) -> RealGalaxy:
    original = np.array(fits.getdata(path), dtype=float)
    image, window = lift_from_sky(original)
    noise = mad_std(original[window < 0.5], ignore_nan=True)

    # What is measured is the faded image, as it will be drawn, in a wider frame with the same noise throughout.
    margin = max(image.shape) // 2
    missing_noise = np.sqrt(1 - np.pad(window, margin) ** 2)
    framed = np.pad(image / noise, margin) + np.random.default_rng(0).normal(0, missing_noise)
    galaxy = measure_galaxy(Cutout(framed, pixel_scale=pixel_scale, zero_point=27, name=name))
    if np.isnan(galaxy.r_eff):
        raise ValueError(f"{name} cannot serve as truth, because it was not measured: {galaxy.status}")
    centre = galaxy.sersic.x - margin, galaxy.sersic.y - margin
    shapes = np.array([RADII, galaxy.axis_ratio_at(RADII)])
    return RealGalaxy(name, (image / noise).astype(np.float32), centre, galaxy.r_eff / pixel_scale, shapes)
