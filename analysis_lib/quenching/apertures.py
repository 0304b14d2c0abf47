"""Apertures of a fixed physical size, and the galaxies near them."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from analysis_lib.cosmology import kpc_per_arcsec

CELLS_PER_DEGREE = 4
ROWS, COLUMNS = 180 * CELLS_PER_DEGREE + 1, 360 * CELLS_PER_DEGREE


def angular_edges(radii: ArrayLike, redshift: ArrayLike) -> np.ndarray:
    """Proper `radii` in kpc as angles in degrees at each redshift: (redshifts, radii)."""
    return np.asarray(radii) / (3600 * kpc_per_arcsec(redshift)[:, None])


def annulus_areas(edges: np.ndarray) -> np.ndarray:
    """The solid angle between successive `edges`, in square degrees."""
    return np.diff(4 * np.pi * np.degrees(np.sin(np.radians(edges) / 2)) ** 2)


class Sky:
    """Some rows of a catalogue, filed in coarse cells so that only those near an aperture need labelling."""

    def __init__(self, galaxies: Mapping, bands: list[str], keep: np.ndarray) -> None:
        rows = np.flatnonzero(keep)
        self.columns = {name: np.asarray(galaxies[name]).take(rows) for name in ("ra", "dec", *bands)}
        row = ((self.columns["dec"] + 90) * CELLS_PER_DEGREE).astype(np.intp)
        self.cells = row * COLUMNS + np.floor(self.columns["ra"] * CELLS_PER_DEGREE).astype(np.intp) % COLUMNS

    def near(self, ra: np.ndarray, dec: np.ndarray, radius: np.ndarray) -> dict[str, np.ndarray]:
        """Every galaxy within `radius` of one of the centres, and a few more. All in degrees."""
        wanted = np.zeros((ROWS, COLUMNS), bool)
        reach = np.degrees(np.arcsin(np.minimum(np.sin(np.radians(radius)) / np.cos(np.radians(dec)), 1)))
        reach[np.abs(dec) + radius >= 90] = 180
        boxes = [np.maximum(dec + 90 - radius, 0), dec + 90 + radius, ra - reach, ra + reach]
        for south, north, west, east in np.floor(np.transpose(boxes) * CELLS_PER_DEGREE).astype(int):
            wanted[south : north + 1, np.arange(west, east + 1) % COLUMNS] = True
        rows = np.flatnonzero(wanted.take(self.cells))
        return {name: column.take(rows) for name, column in self.columns.items()}
