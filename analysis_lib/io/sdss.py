"""Join the files in which the MPA-JHU and Yang et al. catalogues are published."""

from pathlib import Path

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import Table

from analysis_lib.io.catalogs import add_our_columns, read_catalog
from analysis_lib.io.files import reading
from analysis_lib.io.tables import read_table


def read_mpa_jhu(folder: str | Path, *, photometry: str | Path | None = None) -> Table:
    """The MPA-JHU galaxies, with `ra dec redshift log_mass log_ssfr plate mjd fiber`, and `reliable` in DR8.

    Parameters
    ----------
    folder : path
        Holds DR7's ``gal_info``, ``totlgm`` and ``gal_totspecsfr``, or DR8's ``galSpecInfo`` and ``galSpecExtra``.
    photometry : path, optional
        A table of `plate`, `mjd`, `fiberID` and magnitudes. It adds `g`, `r`, `i` and, if it has it, `clean`.
    """
    with reading(folder) as path:
        dr8 = any(path.glob("galSpecInfo*"))
        names = ["galSpecInfo", "galSpecExtra"] if dr8 else ["gal_info", "totlgm", "gal_totspecsfr"]
        info, *others = tables = [_upper_case(_one_file(path, f"{name}*")) for name in names]
        if len({len(table) for table in tables}) > 1:
            raise ValueError(f"{', '.join(names)} have {[len(t) for t in tables]} rows; take them from one release")
        if dr8 and not np.array_equal(info["SPECOBJID"], others[0]["SPECOBJID"]):
            raise ValueError("galSpecInfo and galSpecExtra list different spectra; take them from one release")
        ours = {"ra": "RA", "dec": "DEC", "redshift": "Z", "plate": "PLATEID", "mjd": "MJD", "fiber": "FIBERID"}
        table = Table(
            {name: info[theirs] for name, theirs in (ours | ({"reliable": "RELIABLE"} if dr8 else {})).items()}
        )
        table["log_mass"] = others[0]["LGM_TOT_P50" if dr8 else "MEDIAN"]
        table["log_ssfr"] = others[-1]["SPECSFR_TOT_P50" if dr8 else "MEDIAN"]
    if photometry is not None:
        magnitudes = read_catalog(photometry, require=["plate", "mjd", "fiber", "g", "r", "i"], optional=["clean"])
        rows = _rows_of(_spectrum_key(table), _spectrum_key(magnitudes))
        for name in ("g", "r", "i", "clean")[: 3 + ("clean" in magnitudes.colnames)]:
            table[name] = np.where(rows >= 0, magnitudes[name][rows], 0 if name == "clean" else np.nan)
    with reading(folder):
        return add_our_columns(table)


def read_yang(folder: str | Path, *, galaxies: Table | None = None) -> tuple[Table, Table]:
    """The Yang et al. DR7 groups and their satellites, from ``modelC_group``, ``imodelC_1`` and ``SDSS7``.

    Parameters
    ----------
    folder : path
        Holds the three files.
    galaxies : Table, optional
        From `read_mpa_jhu`. A satellite within 2 arcsec of one of them takes its `log_mass` and `log_ssfr`.

    Returns
    -------
    hosts : Table
        `group`, `redshift`, `log_halo_mass` (Msun/h, ranked by stellar mass), and `ra` and `dec` of the most massive
        member, which the group's own position is not.
    satellites : Table
        The other members: `group`, `ra`, `dec`, `redshift` and the host's `log_halo_mass`.
    """
    with reading(folder) as path:
        groups = np.loadtxt(_one_file(path, "modelC_group"), skiprows=3, usecols=(0, 3, 7), ndmin=2)
        links = np.loadtxt(_one_file(path, "imodelC_1"), usecols=(0, 2, 4), dtype=int, ndmin=2)
        sky = np.loadtxt(_one_file(path, "SDSS7"), usecols=(0, 2, 3, 4), ndmin=2)
        links = links[links[:, 1] > 0]
        galaxy, group = _rows_of(links[:, 0], sky[:, 0]), _rows_of(links[:, 1], groups[:, 0])
        if (galaxy < 0).any() or (group < 0).any():
            raise ValueError("imodelC_1 lists galaxies or groups that SDSS7 and modelC_group lack; get them again")
        central = links[:, 2] == 1
        members = Table({"group": links[:, 1], "ra": sky[galaxy, 1], "dec": sky[galaxy, 2]})
        members["redshift"] = np.where(central, groups[group, 1], sky[galaxy, 3])
        members["log_halo_mass"] = groups[group, 2]
        hosts, satellites = members[central], members[~central]
        if galaxies is not None:
            known = galaxies[np.isfinite(galaxies["ra"] + galaxies["dec"] + galaxies["log_mass"])]
            here, there = (SkyCoord(t["ra"], t["dec"], unit="deg") for t in (satellites, known))
            nearest, separation, _ = here.match_to_catalog_sky(there)
            for name in ("log_mass", "log_ssfr"):
                satellites[name] = np.where(separation.arcsec < 2, known[name][nearest], np.nan)
        return add_our_columns(hosts), add_our_columns(satellites)


def _one_file(folder: Path, pattern: str) -> Path:
    files = sorted(folder.glob(pattern))
    if len(files) != 1:
        raise ValueError(f"the folder has {len(files)} files named {pattern}; it needs exactly one")
    return files[0]


def _upper_case(file: Path) -> Table:
    with reading(file):
        table = read_table(file)
    table.rename_columns(table.colnames, [name.upper() for name in table.colnames])
    return table


def _spectrum_key(table: Table) -> np.ndarray:
    plate, mjd, fiber = (np.ma.filled(table[name].data, 0).astype(np.int64) for name in ("plate", "mjd", "fiber"))
    return (plate * 100_000 + mjd) * 10_000 + fiber


def _rows_of(wanted: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each of `wanted` is among `keys`, or -1."""
    order = np.argsort(keys, kind="stable")
    rows = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    return np.where(keys[rows] == wanted, rows, -1)
