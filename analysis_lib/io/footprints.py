"""Read a survey's footprint from a HEALPix mask or from random points."""

from pathlib import Path

import numpy as np

from analysis_lib.io.catalogs import read_catalog
from analysis_lib.io.filenames import FITS_SUFFIX
from analysis_lib.io.files import open_fits, reading
from analysis_lib.quenching import Footprint


def read_footprint(path: str | Path) -> Footprint:
    """Read an equatorial HEALPix mask in FITS, whole-sky or partial, or a table of `ra` and `dec` that fill the sky."""
    with reading(path) as file:
        if FITS_SUFFIX.search(file.name):
            with open_fits(file) as hdus:
                if masks := [hdu for hdu in hdus[1:] if "NSIDE" in hdu.header and not hdu.is_image]:
                    columns = [masks[0].data[name].ravel() for name in masks[0].columns.names]
                    return _from_mask(dict(masks[0].header), columns)
        points = read_catalog(path, require=["ra", "dec"])
        points = points[np.isfinite(points["ra"] + points["dec"])]
        return Footprint.from_points(points["ra"], points["dec"])


def _from_mask(header: dict, columns: list[np.ndarray]) -> Footprint:
    nside, system = int(header["NSIDE"]), str(header.get("COORDSYS", "C"))
    if "ORDERING" not in header and "NEST" not in header:
        raise ValueError("the mask does not say how its pixels are numbered; add ORDERING = 'RING' or 'NESTED'")
    if system.upper().startswith(("G", "EC")) or system == "E":
        raise ValueError(f"the mask has COORDSYS = {system!r}; give one in equatorial coordinates")
    nested = bool(header.get("NEST", str(header.get("ORDERING")).upper().startswith("NEST")))
    if len(columns[0]) == 12 * nside**2 and header.get("INDXSCHM") != "EXPLICIT":
        pixels = np.flatnonzero(columns[0] > 0)
        fraction = columns[0][pixels]
    else:
        pixels, fraction = columns[0], columns[1].clip(0) if len(columns) > 1 else np.ones(len(columns[0]))
    return Footprint.from_healpix(pixels, fraction, nside=nside, nested=nested)
