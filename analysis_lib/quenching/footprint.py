"""The part of the sky that a catalogue covers, as a sparse HEALPix map."""

from dataclasses import dataclass

import astropy_healpix as healpix
import numpy as np
from astropy import units
from astropy.coordinates import offset_by
from numpy.typing import ArrayLike

POINTS_PER_PIXEL = 8  # at least; so that chance empties few pixels
POINTS_PER_ANNULUS = 64
FINEST = 2**14  # nside; pixels of 13 arcseconds


def _pixels(ra: ArrayLike, dec: ArrayLike, nside: int) -> np.ndarray:
    ra, dec = (np.asarray(angle, float) * units.deg for angle in (ra, dec))
    return healpix.lonlat_to_healpix(ra, dec, nside, order="nested")


@dataclass(frozen=True)
class Footprint:
    """Sorted HEALPix `pixels` in nested order, and the `fraction` of each that was observed."""

    nside: int
    pixels: np.ndarray
    fraction: np.ndarray

    @classmethod
    def from_points(cls, ra: ArrayLike, dec: ArrayLike) -> "Footprint":
        """Find the footprint, edges and holes included, from galaxies or random points that fill it (degrees).

        Pixels are as small as the density of points allows. One beside an empty pixel counts by its number of points.
        """
        if np.size(ra) < 100:
            raise ValueError(f"{np.size(ra)} positions are too few to find a footprint from: give at least 100")
        nside, (pixels, counts) = FINEST, np.unique(_pixels(ra, dec, FINEST), return_counts=True)
        while nside > 1 and counts.mean() < POINTS_PER_PIXEL:
            pixels, starts = np.unique(pixels // 4, return_index=True)
            nside, counts = nside // 2, np.add.reduceat(counts, starts)
        with np.errstate(invalid="ignore"):  # a few pixels have seven neighbours, and -1 for the eighth
            neighbours = healpix.neighbours(pixels, nside, order="nested")
        inner = np.all(np.isin(neighbours, pixels) | (neighbours < 0), axis=0)
        full = counts[inner].mean() if inner.any() else counts.mean()
        return cls(nside, pixels, np.where(inner, 1, np.minimum(counts / full, 1)))

    @classmethod
    def from_healpix(cls, pixels: ArrayLike, fraction: ArrayLike, *, nside: int, nested: bool) -> "Footprint":
        """A survey's own mask: pixel numbers, and the share of each that is good."""
        pixels, fraction = np.asarray(pixels, np.int64), np.asarray(fraction, float)
        if not (
            np.all((pixels >= 0) & (pixels < 12 * nside**2) & (fraction >= 0) & (fraction <= 1)) and fraction.any()
        ):
            raise ValueError(f"a mask needs pixels from 0 to {12 * nside**2 - 1} and fractions from 0 to 1, not all 0")
        pixels, rows = np.unique(pixels if nested else healpix.HEALPix(nside).ring_to_nested(pixels), return_index=True)
        return cls(nside, pixels, fraction[rows])

    @property
    def area(self) -> float:
        """In square degrees."""
        return float(self.fraction.sum() * healpix.nside_to_pixel_area(self.nside).to_value(units.deg**2))

    def coverage(self, ra: ArrayLike, dec: ArrayLike) -> np.ndarray:
        """The observed fraction of the pixel at each position: 0 outside, 1 well inside."""
        pixels = _pixels(ra, dec, self.nside)
        rows = np.searchsorted(self.pixels, pixels).clip(max=len(self.pixels) - 1)
        return np.where(self.pixels[rows] == pixels, self.fraction[rows], 0)

    def random_points(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """RA and Dec, in degrees, of `n` points spread evenly over the footprint."""
        pixels = rng.choice(self.pixels, n, p=self.fraction / self.fraction.sum())
        ra, dec = healpix.healpix_to_lonlat(pixels, self.nside, dx=rng.random(n), dy=rng.random(n), order="nested")
        return ra.deg, dec.deg

    def annulus_coverage(self, ra: np.ndarray, dec: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """The observed fraction of each annulus, for `edges` (centres, annuli + 1) in degrees: (centres, annuli)."""
        spiral = np.arange(POINTS_PER_ANNULUS) + 0.5
        radius = np.sqrt(edges[:, :-1, None] ** 2 + np.diff(edges**2)[..., None] * spiral / POINTS_PER_ANNULUS)
        centres = (np.radians(np.asarray(angle))[:, None, None] for angle in (ra, dec))
        longitude, latitude = offset_by(*centres, spiral * np.pi * (3 - np.sqrt(5)), np.radians(radius))
        return self.coverage(longitude.deg, latitude.deg).mean(axis=-1)
