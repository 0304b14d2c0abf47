"""Turn whatever goes wrong while reading a file into one line that names it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from astropy.utils.exceptions import AstropyWarning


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
            warnings.filterwarnings("error", "File may have been truncated|Error validating header")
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


def one_line(error: BaseException) -> str:
    """An error's message without line breaks."""
    return " ".join(str(error).split()) or type(error).__name__
