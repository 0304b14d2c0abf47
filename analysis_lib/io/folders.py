"""List the galaxies of a folder or a table, each with its image, PSF, noise and mask files."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import MaskedColumn, Row, Table, hstack

from analysis_lib.cutout import Cutout
from analysis_lib.io.catalogs import read_catalog
from analysis_lib.io.filenames import FITS_SUFFIX, FileName, parse_name
from analysis_lib.io.files import open_fits, reading
from analysis_lib.io.images import BAND_ORDER, read_cutout
from analysis_lib.io.names import TEXT_QUANTITIES
from analysis_lib.io.planes import NOISE_KINDS, band_of

FILES = ("file", "psf", "variance", "mask")
_ROLES = {"psf": "psf", "mask": "mask"} | dict.fromkeys(NOISE_KINDS, "variance")


def find_cutouts(
    source: str | Path,
    *,
    band: str | None = None,
    catalog: str | Path | Table | None = None,
    columns: Mapping[str, str] | None = None,
) -> Table:
    """List the galaxies to measure, a row for each.

    Parameters
    ----------
    source : path
        A folder of FITS files (subfolders included), one image, or a table with a `file` column or with positions.
    band : str, optional
        Which of a galaxy's files to take. By default the first that it has of i, r, z, g, y and u.
    catalog : path or Table, optional
        Its columns are joined to the galaxies by `name`. A galaxy that it lacks gets missing values.
    columns : dict, optional
        As for `read_catalog`. It applies to `catalog` if there is one, and else to the table.

    Returns
    -------
    Table
        `name`; `file`, `psf`, `variance` and `mask`, relative to ``meta["folder"]`` and empty where there is none;
        `problem`, empty unless the row cannot be read; and the columns of the table or catalogue.
    """
    with reading(source) as path:
        if path.is_dir() or (FITS_SUFFIX.search(path.name) and _is_image(path)):
            listing = _from_folder(path, band)
        else:
            listing = _from_table(source, None if catalog is not None else columns)
    if catalog is not None:
        other = catalog if isinstance(catalog, Table) else read_catalog(catalog, require=["name"], columns=columns)
        listing = _join(listing, other)
    listing.meta = {"folder": str(path if path.is_dir() else path.parent)}
    return listing


def cutout_arguments(row: Row, **options: Any) -> dict[str, Any]:
    """The arguments of `read_cutout` for a row of `find_cutouts`. The row's own values come before `options`."""
    if row["problem"]:
        raise ValueError(row["problem"])
    arguments = {name: value for name, value in options.items() if value is not None}
    given = {name: row[name] for name in ("band", "pixel_scale", "zero_point", "ra", "dec") if name in row.colnames}
    given = {name: value.item() for name, value in given.items() if np.ma.filled(value == value, False) and value != ""}
    ra, dec = given.pop("ra", None), given.pop("dec", None)
    if ra is not None and dec is not None:
        given["position"] = (ra, dec)
    files = {
        name.replace("file", "path"): Path(row.meta["folder"], Path(row[name]).expanduser())
        for name in FILES
        if row[name]
    }
    return {"band": "best"} | arguments | given | files


def read_listed(row: Row, **options: Any) -> Cutout:
    """Read a row of `find_cutouts`, with any options of `read_cutout`."""

    cutout = read_cutout(**cutout_arguments(row, **options))
    cutout.name = str(row["name"])
    return cutout


def _is_image(path: Path) -> bool:
    with open_fits(path) as hdus:
        return any(hdu.is_image and len(hdu.shape) > 1 for hdu in hdus)


def _from_folder(source: Path, band: str | None) -> Table:
    folder = source if source.is_dir() else source.parent
    paths = [path.relative_to(folder) for path in (folder.rglob("*") if source.is_dir() else folder.iterdir())]
    names = {p: parse_name(p) for p in sorted(paths) if FITS_SUFFIX.search(p.name) and "/." not in f"/{p.as_posix()}"}
    lettered = {name.galaxy for name in names.values() if name.letter not in BAND_ORDER}  # dwarf_a, dwarf_b, ...
    for path, name in names.items():
        if name.galaxy in lettered and name.letter:
            names[path] = name._replace(galaxy=f"{name.galaxy}_{name.letter}", letter="")
    galaxies = {name.galaxy for name in names.values() if name.kind == "image"}
    companions: dict[tuple, list[Path]] = defaultdict(list)
    images, strays = defaultdict(list), []
    for path, name in names.items():
        if name.kind == "image" or (name.kind == "other" and name.galaxy not in galaxies):
            images[path.parent, name.galaxy].append(path)
        elif name.galaxy in galaxies:
            companions[name.galaxy, _ROLES.get(name.kind)].append(path)
        elif name.stem.lower().startswith("psf"):
            companions[path.parent, "psf"].append(path)  # alone of its kind, it serves the whole folder
        else:
            strays.append(path)
    homes = {parent for parent, _ in images}
    rows = []
    for (parent, galaxy), files in images.items():
        for path, problem in (
            _in_band(files, names, band) if source.is_dir() else [(p, "") for p in files if p.name == source.name]
        ):
            row = {"name": names[path].stem, "file": path.as_posix()}
            for role in FILES[1:]:
                own = [p for p in companions[galaxy, role] if p.parent == parent or p.parent not in homes]
                fitting = [
                    p
                    for p in own or companions[parent, role]
                    if names[p].letter in (names[path].letter, "") or not names[path].letter
                ]
                fitting.sort(key=lambda p: (names[p].letter != names[path].letter, p.parent != parent))
                row[role] = fitting[0].as_posix() if fitting and (own or len(fitting) == 1) else ""
            rows.append(row | {"problem": problem})
    for path in strays if source.is_dir() else ():
        problem = f"{path.name} is named as a {names[path].kind} file, but no image has a matching name; rename it"
        rows.append({"name": names[path].stem, **dict.fromkeys(FILES, ""), "file": path.as_posix(), "problem": problem})
    if not rows:
        raise ValueError("no galaxy image here; give files that end in .fits, .fit, .fits.gz, .fits.bz2 or .fz")
    repeated = Counter(row["name"] for row in rows)
    rows = [row | {"name": row["file"]} if repeated[row["name"]] > 1 else row for row in rows]
    return Table(sorted(rows, key=lambda row: row["file"]))


def _in_band(files: list[Path], names: dict[Path, FileName], band: str | None) -> list[tuple[Path, str]]:
    """A galaxy's files in the band to measure, or else one file and what is wrong."""
    for letter in [*BAND_ORDER, ""] if band is None else [band_of(band), ""]:
        if found := [(path, "") for path in files if names[path].letter == letter]:
            return found
    return [(files[0], f"it has no file in the {band} band, only {', '.join(names[path].letter for path in files)}")]


def _from_table(path: str | Path, columns: Mapping[str, str] | None) -> Table:
    table = read_catalog(path, optional=[*TEXT_QUANTITIES, "band", "pixel_scale", "zero_point"], columns=columns)
    found = table.meta["columns"]
    if "file" not in found and not {"ra", "dec"} <= set(found):
        raise ValueError(f"it has neither file nor ra and dec among its columns ({', '.join(table.colnames[:20])})")
    if "name" not in found and "file" in found:
        table["name"] = [parse_name(file).stem for file in table["file"]]
    elif "name" not in found:
        table["name"] = [f"J{ra:09.5f}{dec:+09.5f}" for ra, dec in table.iterrows("ra", "dec")]
    for name in (*FILES, "problem"):
        if name not in found:
            if name in table.colnames:
                table.rename_column(name, f"{name}_in_file")
            table[name] = np.full(len(table), "")
    if "file" in found:
        table["problem"] = np.where(table["file"] == "", "its file is not given", "")
    return table


def _join(listing: Table, catalog: Table) -> Table:
    """Add the catalogue's columns. G123_i.fits is looked up as G123_i, then G123, then 123."""
    names = np.asarray(catalog["name"]).astype(str).tolist()
    places, repeats = {name: row for row, name in enumerate(names)}, Counter(names)
    matches = []
    for name, file in listing.iterrows("name", "file"):
        galaxy = parse_name(file).galaxy
        spellings = [name, Path(file).name, galaxy, re.sub(r"^[A-Za-z_]+(?=\d+$)", "", galaxy)]
        match = next((spelling for spelling in spellings if spelling and spelling in places), None)
        if repeats[match] > 1:
            raise ValueError(f"the catalogue has {repeats[match]} rows named {match!r}; keep one row for each galaxy")
        matches.append(places.get(match, -1))
    rows = np.array(matches)
    if (rows < 0).all():
        raise ValueError(
            f"no name in the catalogue (such as {names[0]!r}) is a galaxy's (such as {str(listing['name'][0])!r}); "
            "name the right column as columns={'name': ...}"
        )
    listing["name"] = np.where(rows < 0, listing["name"], np.array(names)[rows])
    joined = Table(catalog[[name for name in catalog.colnames if name not in listing.colnames] or ["name"]][rows])
    for name in joined.colnames if (rows < 0).any() else ():
        joined[name] = joined[name] if joined[name].dtype.kind == "f" else MaskedColumn(joined[name])
        joined[name][rows < 0] = np.nan if joined[name].dtype.kind == "f" else np.ma.masked
    return listing if joined.colnames == ["name"] else hstack([listing, joined], metadata_conflicts="silent")
