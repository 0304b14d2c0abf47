"""What a FITS file's name says: which galaxy it shows, in which band, and what it holds."""

import re
from pathlib import Path
from typing import NamedTuple

from analysis_lib.io.planes import KINDS, kind_of

FITS_SUFFIX = re.compile(r"(?i)\.(fits?|fts)(\.(gz|bz2|fz))?$|\.fz$")
_KIND = re.compile(rf"(?i)(?<![a-z])(?<!no[_-])(?<!with[_-])(?<!without[_-])({'|'.join(KINDS.values())})(?![a-z])")
_IMAGE = re.compile(r"(?i)(?<![a-z])(fitim|image|img|sci|cutout|stamp)(?![a-z])")
_BAND = re.compile(r"(?i)(?<=[_.-])(?:hsc-([grizy])2?|(?:sdss[_-]?)?([a-z])(?:[_-]?band)?)(?=$|[_.-])")


class FileName(NamedTuple):
    """G1_r_psf.fits has the stem G1_r_psf, the galaxy G1, the letter r (which may be a band) and the kind psf."""

    stem: str
    galaxy: str
    letter: str
    kind: str


def parse_name(path: str | Path) -> FileName:
    """Take a file's name apart."""
    stem = FITS_SUFFIX.sub("", Path(path).name)
    rest, kind = _take(_KIND, stem)
    rest, letter = _take(_BAND, _take(_IMAGE, rest)[0])
    if numbered := re.match(r"(\d+)-(cutout|psf)-.*HSC-", stem):  # HSC's services start with the line of the request
        rest = numbered[1]
    return FileName(stem, rest, letter.lower(), kind_of(kind) or "image")


def _take(pattern: re.Pattern, name: str) -> tuple[str, str]:
    """The name without the last match of `pattern`, and the word that was found."""
    if not (matches := list(pattern.finditer(name))):
        return name, ""
    found = matches[-1]
    return (name[: found.start()].rstrip("_.-") + name[found.end() :]).strip("_.-"), next(filter(None, found.groups()))
