"""Files to plain objects: cutouts, catalogues and spectra."""

from analysis_lib.io.catalogs import describe_columns, read_catalog
from analysis_lib.io.images import read_cutout
from analysis_lib.io.spectra import read_spectrum

__all__ = ["describe_columns", "read_catalog", "read_cutout", "read_spectrum"]
