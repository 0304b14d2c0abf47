"""Read a catalogue, and add our own column names beside the file's."""

import difflib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from astropy.table import Table

from analysis_lib.io.files import reading
from analysis_lib.io.names import simplify
from analysis_lib.io.quantities import Finder, Found
from analysis_lib.io.tables import read_table

OUR_COLUMNS = "ra dec redshift g r i log_mass log_ssfr log_halo_mass axis_ratio axis_ratio_error weight"
_MEASURED = re.compile(r"axis_ratio_(error_)?[\d.p]+(re|kpc)|r_eff")  # in galaxies.ecsv


def read_catalog(
    path: str | Path,
    *,
    require: Sequence[str] = (),
    optional: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
) -> Table:
    """Read a FITS, CSV, TSV, ECSV, VOTable, Parquet or journal table.

    Parameters
    ----------
    path : path
        The file, which may be compressed.
    require, optional : names
        Columns that must be found, and further ones to look for, such as `name`, `file` or `r_petro`.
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
        table = add_our_columns(read_table(file), [*require, *optional], columns)
        recipes, missing, unused = (table.meta[key] for key in ("columns", "missing", "unused"))
        for quantity in require:
            if quantity not in recipes:
                listed = ", ".join(table.colnames[:20]) + ", ..." * (len(table.colnames) > 20)
                raise _advise(quantity, unused.get(quantity, f"there is no {quantity} among its columns ({listed})"))
            if missing[quantity] == len(table):
                raise _advise(quantity, f"{recipes[quantity]} is NaN or missing in every row")
        if recipes and min(missing.values()) == len(table):
            raise ValueError(f"every value of {', '.join(recipes)} is NaN or missing; check the file")
        return table


def describe_columns(catalog: Table) -> Table:
    """What `read_catalog` mapped to what, with the number of missing values, as a table to show."""
    rows = [(name, recipe, catalog.meta["missing"][name]) for name, recipe in catalog.meta["columns"].items()]
    rows += [(name, f"not used: {reason}", len(catalog)) for name, reason in catalog.meta["unused"].items()]
    return Table(rows=rows or None, names=["column", "from the file's", "missing"], dtype=[str, str, int])


def add_our_columns(table: Table, more: Sequence[str] = (), columns: Mapping[str, str] | None = None) -> Table:
    """Add our columns, and `more`, to `table`. Another column that has one of their names becomes NAME_in_file."""
    chosen = {ours: _spelling(table, str(theirs)) for ours, theirs in (columns or {}).items()}
    finder = Finder(table, chosen)
    found: dict[str, Found] = {}
    unused = {}
    measured = [name for name in table.colnames if _MEASURED.fullmatch(name)]
    for quantity in dict.fromkeys([*OUR_COLUMNS.split(), *measured, *chosen, *more]):
        try:
            if result := Found(finder.numbers(quantity), quantity) if quantity in measured else finder.find(quantity):
                found[quantity] = result
        except ValueError as error:
            # A column called r may be a radius, but one called log_mass can only be a faulty log_mass.
            if quantity in chosen or (len(quantity) > 1 and simplify(quantity) in finder.simple.values()):
                raise _advise(quantity, str(error)) from None
            unused[quantity] = str(error)
    for quantity in [*found, *unused]:
        if quantity in table.colnames and (quantity in unused or found[quantity].recipe != quantity):
            table.rename_column(quantity, f"{quantity}_in_file")
    for quantity, (values, _) in found.items():
        if quantity in table.colnames:
            table.replace_column(quantity, values, copy=False)
        else:
            table.add_column(values, name=quantity, copy=False)
    table.meta["columns"] = {quantity: recipe for quantity, (_, recipe) in found.items()}
    table.meta["missing"] = {quantity: _count_missing(values) for quantity, (values, _) in found.items()}
    table.meta["unused"] = unused
    return table


def _advise(quantity: str, fault: str) -> ValueError:
    return ValueError(f"{fault}; mend the file, or name the right column as columns={{'{quantity}': ...}}")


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


def _count_missing(values: np.ndarray) -> int:
    kind = values.dtype.kind
    return int(np.sum(np.isnan(values) if kind == "f" else values == "" if kind == "U" else np.ma.getmaskarray(values)))
