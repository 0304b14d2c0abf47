"""Many galaxies in one mosaic, from a table of positions to the result files."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from astropy.io import fits
from astropy.nddata import Cutout2D
from astropy.table import Table
from astropy.wcs import WCS

from analysis_lib.batch import measure_batch
from analysis_lib.io.results import file_hash
from analysis_lib.mocks.images import GalaxyModel, simulate_cutout
from benchmarks.timing import Feature

TILES, TILE = 100, 81  # galaxies along a side of the mosaic, and the pixels of each: 262 MB in all
PIXEL_SCALE = 0.25  # arcsec
SIZE = (TILE - 1) * PIXEL_SCALE  # of the square that is read for each


def write_mosaic(folder: Path) -> Table:
    """Write `mosaic.fits` and `psf.fits`, and return a row for each of the mosaic's galaxies."""
    rng, stamps = np.random.default_rng(0), []
    for magnitude, axis_ratio in rng.uniform([18.5, 0.2], [20.5, 0.95], (TILES, 2)):
        cutout = simulate_cutout(GalaxyModel(magnitude, 1.7, axis_ratio), rng, pixel_scale=PIXEL_SCALE)
        stamps.append(Cutout2D(cutout.image, cutout.centre, TILE, mode="strict").data.astype(np.float32))
    wcs = WCS({"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 150.0, "CRVAL2": 2.0})
    wcs.wcs.cdelt = -PIXEL_SCALE / 3600, PIXEL_SCALE / 3600
    header = wcs.to_header()
    header["MAGZERO"] = cutout.zero_point
    fits.writeto(folder / "mosaic.fits", np.tile(np.hstack(stamps), (TILES, 1)), header)
    fits.writeto(folder / "psf.fits", cutout.psf)
    y, x = TILE // 2 + TILE * np.indices((TILES, TILES)).reshape(2, -1)
    rows = Table(wcs.pixel_to_world_values(x, y), names=["ra", "dec"])
    rows["file"], rows["psf"] = "mosaic.fits", "psf.fits"
    return rows


def _as_if_new(work: Callable[[], object], mosaic: Path) -> None:
    mosaic.touch()  # or its hash would be remembered
    work()


def _measure(manifest: Path) -> Table:
    with TemporaryDirectory() as out:
        return measure_batch(manifest, Path(out), size=SIZE)


def features() -> Iterator[Feature]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_mosaic(folder)[:30].write(folder / "rows.csv")
        mosaic = folder / "mosaic.fits"
        run = partial(_as_if_new, partial(_measure, folder / "rows.csv"), mosaic)
        hash_once = partial(_as_if_new, partial(file_hash, mosaic), mosaic)
        yield Feature("Measure positions in a 262 MB mosaic", 30, "rows", run, hash_once)
