"""What each plane of a FITS file holds, and what its header says about scale and flux."""

import re
from typing import NamedTuple

import numpy as np
from astropy import units
from astropy.io import fits
from astropy.wcs import WCS
from astropy.wcs.utils import proj_plane_pixel_scales

NANOMAGGY_ZERO_POINT = 22.5
LEGACY_PIXEL_SCALE = 0.262  # arcsec

# The words that name a plane, in a header or in a file's name.
KINDS = {
    "inverse_variance": r"inv(erse)?[ _-]?var(iance)?|ivar|ivm|weights?|wht|wgt|wtmap",
    "variance": r"var(iance)?",
    "sigma": r"sig(ma)?|rms|err(or)?|noise|unc(ert(ainty)?)?",
    "mask": r"mask(bits)?|msk(im)?|dq(mask)?|bpm",
    "psf": r"(co)?psf(im)?",
    "other": r"seg(im|map)?|model|resid(ual)?|nexp",
}
NOISE_KINDS = ("variance", "inverse_variance", "sigma")

# DETECTED and BRIGHT_OBJECT are not here: they cover the galaxy itself. Bits above 8 move between HSC releases.
_HSC_BAD_BITS = {"BAD": 0, "SAT": 1, "INTRP": 2, "CR": 3, "NO_DATA": 8, "UNMASKEDNAN": None}
_LEGACY_BAD_BITS = (2, 3, 4, 5, 6, 7, 14, 15)  # saturated, or flagged in every exposure, in g, r, z and i


class Plane(NamedTuple):
    """One 2D image in a file. `header` includes the cards of the primary header."""

    hdu: fits.ImageHDU
    number: int
    layer: tuple[int, ...]
    header: dict
    kind: str
    band: str | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.hdu.shape[-2:]

    def pixels(self, window: tuple[slice, slice] = np.s_[:, :]) -> np.ndarray:
        return np.array(self.hdu.section[self.layer + window], dtype=float)

    def bad_pixels(self, window: tuple[slice, slice]) -> np.ndarray:
        """This plane read as a mask: by its bits in HSC and Legacy Surveys files, otherwise wherever it is not 0."""
        values = self.pixels(window)
        if "FLUXMAG0" in self.header or "MP_BAD" in self.header or self.header.get("EXTTYPE") == "MASK":
            bits = [self.header.get(f"MP_{name}", usual) for name, usual in _HSC_BAD_BITS.items()]
        elif str(self.header.get("IMAGETYP") or self.header.get("IMTYPE")).lower() == "maskbits":
            bits = list(_LEGACY_BAD_BITS)
        else:
            bits = None
        # Under a BLANK card one integer, often 0, loads as NaN.
        values = np.nan_to_num(values, nan=self.header.get("BLANK", -1) + self.header.get("BZERO", 0))
        return values != 0 if bits is None else values.astype(int) & sum(1 << b for b in bits if b is not None) != 0

    def wcs(self) -> WCS | None:
        """The sky coordinates of the pixels, if the header has them."""
        cards = {k: v for k, v in self.header.items() if re.fullmatch(r"(C[A-Z]{3,4}[12]|(CD|PC|PV)[12]_\d+)", k)}
        if not any(key in cards for key in ("CD1_1", "CD1_2", "CDELT1", "PC1_1")):
            return None
        wcs = WCS({k: str(v).removesuffix("-SIP") if k.startswith("CTYPE") else v for k, v in cards.items()}, naxis=2)
        return wcs if wcs.has_celestial else None

    def pixel_scale(self) -> float | None:
        """Arcsec per pixel, if the header gives it."""
        if wcs := self.wcs():
            width, height = proj_plane_pixel_scales(wcs) * 3600
            if abs(width / height - 1) > 0.01:
                raise ValueError(f"its pixels are {width:.4g} by {height:.4g} arcsec; resample them to square pixels")
            return float(np.sqrt(width * height))
        return self._number("PIXSCALE", "PIXSCAL1", "PIXSCAL", "SECPIX", "SECPIX1")

    def zero_point(self) -> float | None:
        """The magnitude of a pixel value of 1, if the header or the survey's convention gives it."""
        unit = str(self.header.get("BUNIT", ""))
        if re.match("nanomagg|nmgy", unit.lower()) or self.from_legacy_surveys():
            return NANOMAGGY_ZERO_POINT
        if re.fullmatch(r"[num]?Jy(/pix(el)?)?", unit):
            return float((1 * units.Unit(unit.split("/")[0])).to_value(units.ABmag))
        if (flux := self._number("FLUXMAG0") or 0) > 0:
            return 2.5 * float(np.log10(flux))
        if "NMGY" in self.header and self.header["BITPIX"] < 0 and not unit:  # a calibrated SDSS frame
            return NANOMAGGY_ZERO_POINT
        if (flux := self._number("FLUX20") or 0) > 0:  # an SDSS frame in counts
            return 20 + 2.5 * float(np.log10(flux))
        return self._number("MAGZERO", "PHOTZP", "MAGZP", "MAG_ZP", "ZEROPT", "ZEROPNT", "ZEROPOINT", "ZP")

    def from_legacy_surveys(self) -> bool:
        return bool(re.match("decals|legacy|mzls|bass", str(self.header.get("SURVEY", "")).lower()))

    def _number(self, *cards: str) -> float | None:
        return next((float(self.header[c]) for c in cards if isinstance(self.header.get(c), int | float)), None)


def kind_of(label: str) -> str | None:
    """Which of `KINDS` a label is, if any."""
    return next((kind for kind, words in KINDS.items() if re.fullmatch(words, label.strip().lower())), None)


def band_of(label: object) -> str | None:
    """The band in a filter's name, such as i in HSC-I2."""
    found = re.search(r"(?<![a-z])([ugrizy])\d?(?![a-z])", str(label).lower())
    return found[1] if found else None


def list_planes(hdus: fits.HDUList) -> list[Plane]:
    """Every 2D plane of the file, with its kind and its band. Unlabelled layers of a cube get their number."""
    planes = []
    primary = {key: value for key, value in hdus[0].header.items() if key not in ("BZERO", "BLANK", "EXTNAME")}
    for number, hdu in enumerate(hdus):
        if not hdu.is_image or len(hdu.shape) < 2 or 0 in hdu.shape:
            continue
        header = primary | dict(hdu.header.items())
        labels = [str(header.get(card, "")) for card in ("EXTTYPE", "EXTNAME", "IMAGETYP", "IMTYPE", "PRODTYPE")]
        kind = next(filter(None, map(kind_of, labels)), "image")
        layers = list(np.ndindex(hdu.shape[:-2]))
        for index, layer in enumerate(layers):
            if len(layers) > 1:
                listed = re.sub(r"\W", "", str(header.get("BANDS", "")))
                band = band_of(header.get(f"BAND{index}") or listed[index : index + 1])
                band = band or str(index)
            else:
                band = band_of(header.get("BAND") or header.get("FILTER") or header.get("BANDS") or labels[1])
            planes.append(Plane(hdu, number, layer, header, kind, band))
    if not planes:
        raise ValueError("the file holds no 2D image; give a FITS image")
    if "FLUXMAG0" in primary and [plane.kind for plane in planes] == ["image"] * 3:  # HSC's order
        return [plane._replace(kind=kind) for plane, kind in zip(planes, ("image", "mask", "variance"), strict=True)]
    return planes


def choose(planes: list[Plane], band: str | None) -> Plane:
    """The one plane in this band."""
    bands = list(dict.fromkeys(plane.band for plane in planes))
    planes = [plane for plane in planes if band is None or plane.band in (band, None)]
    if not planes:
        raise ValueError(f"the file has no {band} band, only {', '.join(map(str, bands))}; change band or the file")
    if band is None and len(bands) > 1:
        raise ValueError(f"the file has the bands {', '.join(map(str, bands))}; choose one with band")
    if len(planes) > 1:
        raise ValueError(f"the file has images in HDUs {[plane.number for plane in planes]}; choose one with hdu")
    return planes[0]
