"""The cuts that define the three samples of Paper II (Section 2)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from astropy.table import Table

from analysis_lib.quenching.apertures import angular_edges
from analysis_lib.quenching.classifier import require_both_classes
from analysis_lib.quenching.footprint import Footprint
from analysis_lib.quenching.labels import BRIGHT_LIMIT

NEAREST_HOST = 0.005  # redshift; any nearer and it is no guide to distance


def _apply(name: str, table: Table, columns: list[str], cuts: dict[str, np.ndarray]) -> Table:
    """The rows with all of `columns` that pass `cuts`; `meta["cuts"]` lists what each removed in turn."""
    keep = np.ones(len(table), bool)
    log = [{"sample": name, "cut": "as given", "removed": 0, "left": len(table)}]
    measured = np.logical_and.reduce([np.isfinite(table[column]) for column in columns])
    for cut, passes in ({"no missing value": measured} | cuts).items():
        before, keep = keep.sum(), keep & np.asarray(passes)
        if not keep.any():
            raise ValueError(f"none of the {before} rows left in the {name} passes the cut '{cut}': check both")
        log.append({"sample": name, "cut": cut, "removed": int(before - keep.sum()), "left": int(keep.sum())})
    return Table({column: table[column][keep] for column in columns}, meta={**table.meta, "cuts": log}, copy=False)


def _sensible_colours(table: Table, bands: Sequence[str]) -> dict[str, np.ndarray]:
    steps = [np.abs(np.asarray(table[blue]) - table[red] - 1) < 2.5 for blue, red in pairwise(bands)]
    return {"colours from -1.5 to 3.5": np.logical_and.reduce(steps)}


def _flags(table: Table, wanted: dict[str, tuple[str, bool]]) -> dict[str, np.ndarray]:
    """A cut for each of the optional flag columns that the table has, in any letter case."""
    names = {name.lower(): name for name in table.colnames if table[name].dtype.kind in "biuf"}
    return {cut: (table[names[flag]] != 0) == good for flag, (cut, good) in wanted.items() if flag in names}


def catalogue_depth(r: np.ndarray) -> float:
    """The magnitude at which a catalogue was cut or, if it fades out, 0.2 mag before its counts peak."""
    r = np.asarray(r)[np.isfinite(r) & (np.abs(r) < 40)]
    if not r.size:
        raise ValueError("the photometry has no measured r magnitude")
    faintest = float(r.max())
    counts = np.bincount(((faintest - r) / 0.1).astype(int))
    last_full = np.argmax(counts >= 0.85 * counts.max() - 2 * np.sqrt(counts.max()))
    return round(faintest if last_full == 0 else faintest - 0.1 * int(counts.argmax()) - 0.25, 2)


def select_photometry(photometry: Table, *, r_limit: float = 21.5, bands: Sequence[str] = "gri") -> Table:
    """Galaxies with 13 < r < `r_limit`. Where there is a `star` column, its rows are dropped."""
    cuts = {f"{BRIGHT_LIMIT:g} < r < {r_limit:g}": (photometry["r"] > BRIGHT_LIMIT) & (photometry["r"] < r_limit)}
    cuts |= _sensible_colours(photometry, bands) | _flags(photometry, {"star": ("not a known star", False)})
    return _apply("photometry", photometry, ["ra", "dec", *bands], cuts)


def select_training(training: Table, *, max_redshift: float = 0.1, bands: Sequence[str] = "gri") -> Table:
    """Measured galaxies above 10^6.5 Msun. Where there are `clean` and `reliable` columns, both must be set."""
    cuts = _flags(training, {"clean": ("clean photometry", True), "reliable": ("reliable spectrum", True)})
    cuts |= _sensible_colours(training, bands)
    redshift = training["redshift"]
    cuts[f"0.002 < redshift < {max_redshift:g}"] = (redshift > 0.002) & (redshift < max_redshift)
    cuts["6.5 < log mass < 13"] = (training["log_mass"] > 6.5) & (training["log_mass"] < 13)
    cuts["-20 < log sSFR < -6"] = (training["log_ssfr"] > -20) & (training["log_ssfr"] < -6)
    selected = _apply("training set", training, [*bands, "redshift", "log_mass", "log_ssfr"], cuts)
    require_both_classes(selected)
    return selected


def select_hosts(
    hosts: Table, footprint: Footprint, *, halo_range: Sequence[float] = (13, 14), max_redshift: float = 0.1
) -> Table:
    """Groups in `halo_range` (log10 of Msun/h) with at least half of their inner 200 kpc inside the footprint."""
    if len(halo_range) != 2 or halo_range[0] >= halo_range[1]:
        raise ValueError(f"halo_range is {list(halo_range)}: give a lower and a higher log mass")
    (low, high), redshift, mass = halo_range, hosts["redshift"], hosts["log_halo_mass"]
    near = (redshift > NEAREST_HOST) & (redshift <= max_redshift)
    placed = near & np.isfinite(hosts["ra"]) & (np.abs(hosts["dec"]) <= 90)
    inside, edges = np.zeros(len(hosts), bool), angular_edges([0, 200], redshift[placed])
    inside[placed] = footprint.annulus_coverage(hosts["ra"][placed], hosts["dec"][placed], edges)[:, 0] >= 0.5
    cuts = {
        f"{NEAREST_HOST} < redshift < {max_redshift:g}": near,
        f"{low:g} < log halo mass < {high:g}": (mass >= low) & (mass <= high),
        "not outside the footprint": inside,
    }
    return _apply("hosts", hosts, ["ra", "dec", "redshift", "log_halo_mass"], cuts)
