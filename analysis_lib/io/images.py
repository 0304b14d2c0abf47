"""Read a survey's image file, with its noise, mask and PSF, as a `Cutout`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from analysis_lib.cutout import MAX_SIDE, Cutout
from analysis_lib.io import pixels
from analysis_lib.io.filenames import parse_name
from analysis_lib.io.files import open_fits, reading
from analysis_lib.io.planes import LEGACY_PIXEL_SCALE, NOISE_KINDS, Plane, band_of, choose, list_planes

BAND_ORDER = "irzgyu"  # redder light follows the old stars, and i usually has the best seeing

Source = str | Path | np.ndarray | None
Window = tuple[slice, slice]


def read_cutout(
    path: str | Path,
    *,
    psf: Source = None,
    band: str | None = None,
    variance: Source | float = None,
    mask: Source = None,
    pixel_scale: float | None = None,
    zero_point: float | None = None,
    centre: tuple[float, float] | None = None,
    position: tuple[float, float] | None = None,
    size: float | None = None,
    sky: float | None = None,
    hdu: int | None = None,
) -> Cutout:
    """Read an image from HSC, the Legacy Surveys, SDSS, KiDS, GAMA or any plain or compressed FITS file.

    Parameters
    ----------
    path : path
        The image. Noise, mask and PSF planes inside it are used unless they are given below.
    psf, variance, mask : path or array, optional
        A `variance` file may hold variance, inverse variance or sigma. A mask is non-zero where pixels are bad.
    band : str, optional
        Which band to take from a file that has several; "best" is the first that it has of i, r, z, g, y and u.
        A file of another band is refused.
    pixel_scale, zero_point : float, optional
        Arcsec per pixel, and the magnitude of a pixel value of 1. Needed when the file does not give them.
    centre : (x, y), optional
        The galaxy in the file's 0-based pixels. By default it is at `position`, or else in the middle.
    position : (ra, dec), optional
        The galaxy in degrees, for a file that has sky coordinates.
    size : float, optional
        Read only a square of this many arcsec on a side, around the galaxy.
    sky : float, optional
        The level to subtract. By default none, unless the border of the frame is a flat pedestal.
    hdu : int, optional
        Which HDU to take from a file that has several images in one band.
    """
    with _open(path) as planes:
        images = [p for p in planes if (p.kind == "image" if hdu is None else p.number == hdu)]
        if not images:
            raise ValueError(f"no image among its HDUs { ({p.number: p.kind for p in planes}) }; choose one with hdu")
        if band == "best":
            band = next((b for b in BAND_ORDER if b in [p.band for p in images]), None)
        plane = choose(images, None if band is None else band_of(band) or str(band))
        band = plane.band or band_of(band)
        scale = plane.pixel_scale() if pixel_scale is None else pixel_scale
        zero = plane.zero_point() if zero_point is None else zero_point
        if scale is None or zero is None:
            needs = {"pixel_scale (arcsec per pixel)": scale, "zero_point (the magnitude of a pixel value of 1)": zero}
            raise ValueError(f"the header does not say, so give {' and '.join(k for k in needs if needs[k] is None)}")
        if not scale > 0:
            raise ValueError(f"pixel_scale is {scale}; give it in arcsec per pixel, above 0")
        if centre is None and position is not None and (wcs := plane.wcs()):
            centre = tuple(np.ravel(wcs.wcs_world2pix(*position, 0)))
        window, centre = _window(plane.shape, centre, None if size is None else size / scale)

        image = plane.pixels(window)
        bad = pixels.unobserved(image)
        with _companion(mask, planes, plane, ("mask",), band) as found:
            if found is not None:
                bad |= found.bad_pixels(window) if isinstance(found, Plane) else np.asarray(found)[window] != 0
        if bad.all():
            raise ValueError("every pixel is NaN, zero or masked, so there are no data here")
        image -= pixels.unsubtracted_sky(image, bad) if sky is None else sky
        with _companion(variance, planes, plane, NOISE_KINDS, band) as found:
            if isinstance(found, Plane):
                kind = found.kind if found.kind in NOISE_KINDS else parse_name(str(variance)).kind
                noise = found.pixels(window)
                found = pixels.as_variance(noise, kind if kind in NOISE_KINDS else None, np.where(bad, np.nan, image))
            elif found is not None and found.ndim:
                found = np.asarray(found)[window]
            noise_map = found
        with _companion(psf, planes, plane, ("psf",), band) as found:
            kernel = _psf(found, scale) if isinstance(found, Plane) else found
        if zero_point is None and plane.from_legacy_surveys() and abs(scale / LEGACY_PIXEL_SCALE - 1) > 1e-3:
            area = (scale / LEGACY_PIXEL_SCALE) ** 2  # the viewer resamples, but keeps the flux per native pixel
            image, noise_map = image * area, None if noise_map is None else noise_map * area**2
        name = parse_name(path).stem
        return Cutout(image, noise_map, kernel, pixel_scale=scale, zero_point=zero, mask=bad, centre=centre, name=name)


@contextmanager
def _open(path: str | Path) -> Iterator[list[Plane]]:
    with reading(path) as file, open_fits(file) as hdus:
        yield list_planes(hdus)


@contextmanager
def _companion(
    given: Source | float, planes: list[Plane], image: Plane, kinds: tuple[str, ...], band: str | None
) -> Iterator[Plane | np.ndarray | None]:
    """The plane of these kinds that goes with `image`: from the file or array `given`, else from the image's file."""

    def checked(found: Plane | np.ndarray) -> Plane | np.ndarray:
        if kinds != ("psf",) and found.shape not in (image.shape, ()):
            raise ValueError(f"the {kinds[0]} has shape {found.shape} but the image has {image.shape}; they must match")
        return found

    if isinstance(given, str | Path):
        with _open(given) as others:
            yield checked(choose([p for p in others if p.kind in kinds] or others, band))
    elif given is not None:
        yield checked(np.asarray(given))
    else:
        own = [p for p in planes if p.kind in kinds and p.band in (image.band, None)]
        own.sort(key=lambda p: p.number < image.number)  # planes follow their image
        yield checked(own[0]) if own else None


def _window(
    shape: tuple[int, int], centre: tuple[float, float] | None, side: float | None
) -> tuple[Window, tuple[float, float]]:
    """The rows and columns to read, and the galaxy's (x, y) among them."""
    ny, nx = shape
    if centre is not None and np.shape(centre) != (2,):
        raise ValueError(f"centre is {centre}; give (x, y) in pixels")
    x, y = ((nx - 1) / 2, (ny - 1) / 2) if centre is None else centre
    if not (-0.5 <= x <= nx - 0.5 and -0.5 <= y <= ny - 0.5):
        raise ValueError(
            f"the galaxy's centre ({x:.1f}, {y:.1f}) is outside the {nx} x {ny} pixels; check its position"
        )
    if side is not None and not 0 < side < np.inf:
        raise ValueError(f"size is {side:.3g} pixels; give it in arcsec, above 0")
    half = max(shape) if side is None else round(side / 2)
    rows, columns = (slice(max(round(c) - half, 0), min(round(c) + half + 1, n)) for c, n in ((y, ny), (x, nx)))
    if max(rows.stop - rows.start, columns.stop - columns.start) > MAX_SIDE:
        raise ValueError(f"the image is {nx} x {ny} pixels and the limit is {MAX_SIDE} a side; give a smaller size")
    return (rows, columns), (x - columns.start, y - rows.start)


def _psf(plane: Plane, image_scale: float) -> np.ndarray:
    """A PSF file's pixels, without a pedestal such as SDSS's 1,000 counts, on the image's pixel grid."""
    if max(plane.shape) > 1024:
        raise ValueError(f"the PSF has shape {plane.shape} and the limit is 1024 a side; give the image of one star")
    psf = plane.pixels()
    if not np.isfinite(psf).all():
        raise ValueError("the PSF has NaN or infinite pixels; give a complete one")
    psf -= pixels.unsubtracted_sky(psf, np.zeros(psf.shape, bool))
    from_viewer = "BAND0" in plane.header and "BAND" in plane.header
    scale = plane.pixel_scale() or (LEGACY_PIXEL_SCALE if from_viewer else image_scale)
    if not 0.05 < scale / image_scale < 20:
        raise ValueError(f"the PSF has {scale:.3g} arcsec pixels and the image {image_scale:.3g}; check pixel_scale")
    return psf if abs(scale / image_scale - 1) < 0.01 else pixels.resample(psf, scale / image_scale)
