"""Turn whatever goes wrong while reading a file into one line that names it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import SEEK_END, BufferedReader, BytesIO, FileIO
from pathlib import Path

from astropy.io import fits
from astropy.utils.data import get_readable_fileobj
from astropy.utils.exceptions import AstropyWarning

MAX_UNPACKED_BYTES = 4_000_000_000


class _Named(ValueError):
    """An error that already names its file."""


@contextmanager
def reading(path: str | Path) -> Iterator[Path]:
    """Give the absolute `path`, which no library can take for an address, and name it in any error."""
    file = Path(path).expanduser().absolute()
    if not file.exists():
        raise FileNotFoundError(f"{path}: no such file; check the name and the folder")
    try:
        if file.is_file() and file.stat().st_size == 0:
            raise ValueError("the file is empty; download or save it again")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", AstropyWarning)  # survey headers bend the standard in harmless ways
            yield file
    except _Named:
        raise
    except UnicodeDecodeError:
        raise _Named(f"{path}: the file is not UTF-8 text; save it as UTF-8 CSV, ECSV or FITS") from None
    except ValueError as error:
        raise _Named(f"{path}: {one_line(error)}") from None
    except Exception as error:  # each decoder has its own classes for a damaged file
        cause = one_line(error).split(". ")[0]
        raise _Named(f"{path}: the file is truncated, damaged or of another kind ({cause}); get it again") from error


@contextmanager
def open_fits(file: Path) -> Iterator[fits.HDUList]:
    """Open a plain or compressed FITS file. One that is cut short is refused, even if its first planes are whole."""
    with get_readable_fileobj(file, encoding="binary") as stream:
        if stream.read(6) != b"SIMPLE":
            raise ValueError("the file is not FITS; check that it is not a table or an error page")
        stream.seek(0)
        if not isinstance(stream, BufferedReader | FileIO):  # compressed, so unpack it once and not at every seek
            stream = BytesIO(stream.read(MAX_UNPACKED_BYTES))
            if len(stream.getbuffer()) == MAX_UNPACKED_BYTES:
                raise ValueError(f"the file unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes; unpack it")
        size = stream.seek(0, SEEK_END)
        stream.seek(0)
        with fits.open(stream) as hdus:
            last = hdus.fileinfo(len(hdus) - 1)
            end = stream.seek(last["datLoc"] + last["datSpan"])
            if size <= end - 2880 or stream.read(4) == b"XTEN":
                raise ValueError(f"the file is truncated, at {size:,} bytes; get it again")
            yield hdus


def one_line(error: BaseException) -> str:
    """An error's message without line breaks."""
    return " ".join(str(error).split()) or type(error).__name__
