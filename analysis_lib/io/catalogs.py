"""Read a catalogue, and add our own column names beside the file's."""

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from astropy.table import Table

from analysis_lib.io.files import reading
from analysis_lib.io.names import ALIASES, simplify
from analysis_lib.io.quantities import Finder, Found
from analysis_lib.io.tables import read_table

OUR_COLUMNS = "ra dec redshift g r i log_mass log_ssfr log_halo_mass axis_ratio axis_ratio_error weight"
_INGREDIENTS = ("cz", "ellipticity", "log_sfr", "g_r", "r_i", "g_i")


def read_catalog(path: str | Path, *, require: Iterable[str] = (), columns: Mapping[str, str] | None = None) -> Table:
    """Read a FITS, CSV, TSV, ECSV, VOTable, Parquet or journal table.

    Parameters
    ----------
    path : path
        The file, which may be compressed.
    require : names
        Columns that must be found. `name` and `file` are looked for only when they are required.
    columns : dict, optional
        Our name to the file's, such as ``{"r": "rmag_2", "g": "MAG[1]"}``, in place of the usual names.

    Returns
    -------
    Table
        The file's columns and, as floats with NaN for missing values, whichever of ours it has: `ra`, `dec`
        (degrees), `redshift`, `g`, `r`, `i`, `log_mass` (Msun), `log_ssfr` (per year), `log_halo_mass` (Msun/h),
        `axis_ratio`, `axis_ratio_error` and `weight`. ``meta["columns"]`` says how each was made,
        ``meta["missing"]`` counts its missing values, and ``meta["unused"]`` says why a likely column was left.
    """
    with reading(path) as file:
        return _add_our_columns(read_table(file), [require] if isinstance(require, str) else list(require), columns)


def describe_columns(catalog: Table) -> Table:
    """What `read_catalog` mapped to what, with the number of missing values, as a table to show."""
    rows = [(name, recipe, catalog.meta["missing"][name]) for name, recipe in catalog.meta["columns"].items()]
    rows += [(name, f"not used: {reason}", len(catalog)) for name, reason in catalog.meta["unused"].items()]
    return Table(rows=rows or None, names=["column", "from the file's", "missing"], dtype=[str, str, int])


def _add_our_columns(table: Table, require: list[str], columns: Mapping[str, str] | None) -> Table:
    chosen = {ours: _spelling(table, str(theirs)) for ours, theirs in (columns or {}).items()}
    finder = Finder(table, chosen)
    measured = [name for name in table.colnames if re.fullmatch(r"axis_ratio_(error_)?[\d.p]+(re|kpc)|r_eff", name)]
    found, unused = {}, {}
    for quantity in dict.fromkeys([*OUR_COLUMNS.split(), *measured, *chosen, *require]):
        advice = f"mend it, or name the right column as columns={{'{quantity}': ...}}"
        if quantity in _INGREDIENTS and quantity not in require:
            continue
        try:
            result = _find(finder, quantity, as_number=quantity in measured)
        except ValueError as error:
            meant = (len(quantity) > 1 and quantity in finder.simple.values()) or quantity in ("weight", *measured)
            if quantity in require or quantity in chosen or meant or (len(quantity) > 1 and quantity in table.colnames):
                raise ValueError(f"{error}; {advice}") from None
            unused[quantity] = str(error)
            continue
        if result is not None:
            found[quantity] = result
        if quantity in require and result is None:
            listed = ", ".join(table.colnames[:20]) + ", ..." * (len(table.colnames) > 20)
            raise ValueError(
                f"no {quantity} among its columns ({listed}); add it, or name it as columns={{'{quantity}': ...}}"
            )
        if quantity in require and result is not None and _missing(result.values) == len(table):
            raise ValueError(f"{quantity} (from {result.recipe}) is missing in every row; {advice}")
    missing = {quantity: _missing(result.values) for quantity, result in found.items()}
    if found and min(missing.values()) == len(table) and not measured:
        raise ValueError(f"every value of {', '.join(found)} is NaN or missing; check the file")
    for quantity in [*found, *unused]:
        if quantity in table.colnames and (quantity in unused or found[quantity].recipe != quantity):
            table.rename_column(quantity, f"{quantity}_in_file")
    for quantity, (values, _) in found.items():
        if quantity in table.colnames:
            table.replace_column(quantity, values, copy=False)
        else:
            table.add_column(values, name=quantity, copy=False)
    table.meta.update(columns={name: result.recipe for name, result in found.items()}, missing=missing, unused=unused)
    return table


def _find(finder: Finder, quantity: str, *, as_number: bool) -> Found | None:
    """Names, and text that is none of our quantities, stay text."""
    if as_number or quantity in ("g", "r", "i") or (quantity in ALIASES and quantity not in ("name", "file")):
        return finder.find(quantity)
    name = finder.column(quantity)
    if name in finder.table.colnames and (quantity in ALIASES or finder.table[name].dtype.kind not in "f"):
        column = finder.table[name]
        return Found(np.ma.filled(column.data.astype(str), "") if quantity in ALIASES else column.data, name)
    return finder.find(quantity)


def _spelling(table: Table, name: str) -> str:
    """The file's spelling of a column that the user named."""
    element = re.fullmatch(r"(.+)\[(\d+)\]", name)
    if name in table.colnames:
        return name
    if element and element[1] in table.colnames and (int(element[2]),) < table[element[1]].shape[1:]:
        return name
    alike = [other for other in table.colnames if simplify(other) == simplify(name) and not element]
    if len(alike) == 1:
        return alike[0]
    close = difflib.get_close_matches(name, table.colnames) or table.colnames[:20]
    raise ValueError(f"it has no column {name!r}, but has {', '.join(close)}; columns maps our name to the file's")


def _missing(values: np.ndarray) -> int:
    kind = values.dtype.kind
    return int(np.sum(np.isnan(values) if kind == "f" else values == "" if kind == "U" else np.ma.getmaskarray(values)))
