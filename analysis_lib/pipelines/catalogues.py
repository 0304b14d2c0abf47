"""The three samples of Paper II, simulated or read from the user's files, and cleaned in the same way."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Table

from analysis_lib import quenching
from analysis_lib.io import read_catalog, read_footprint
from analysis_lib.mocks.galaxies import training_set
from analysis_lib.mocks.groups import Field, add_groups, group_catalogue, simulate_field
from analysis_lib.pipelines.cache import stage

USUAL_LIMIT = 21.5
NEEDED = {
    "photometry": ["ra", "dec", "g", "r"],
    "hosts": ["ra", "dec", "redshift", "log_halo_mass"],
    "training": ["g", "r", "redshift", "log_mass", "log_ssfr"],
    "members": ["redshift", "log_mass", "log_ssfr"],
}
OPTIONAL = {"photometry": ["i", "star"], "training": ["i", "clean", "reliable"]}


class Inputs(NamedTuple):
    """The chapter parameters that decide the three samples."""

    seed: int = 0
    quick: bool = False
    n_hosts: int = 110
    true_curve: str = "upturn"
    photometry: Path | None = None
    hosts: Path | None = None
    training: Path | None = None
    footprint: Path | None = None
    columns: Mapping[str, str] = {}
    r_limit: float | None = None
    halo_range: Sequence[float] = [13, 14]
    max_redshift: float = 0.1

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> "Inputs":
        """Those of a chapter's parameters that are inputs."""
        return cls(**{name: parameters[name] for name in cls._fields if name in parameters})


class Survey(NamedTuple):
    """The cleaned samples. Each table's `meta` has its `cuts` and, if it was read, its `columns`."""

    photometry: Table
    hosts: Table
    training: Table
    footprint: quenching.Footprint
    r_limit: float
    truth: Table | None = None  # the simulated centrals, satellites and interlopers of these hosts


def read_sample(kind: str, path: Path, columns: Mapping[str, str]) -> Table:
    """Our columns of one of the `NEEDED` files. A key of `columns` such as `hosts.ra` is for that file alone."""
    wanted = NEEDED[kind] + OPTIONAL.get(kind, [])
    own = {name: theirs for name, theirs in columns.items() if name in wanted}
    own |= {name.removeprefix(f"{kind}."): theirs for name, theirs in columns.items() if name.startswith(f"{kind}.")}
    table = read_catalog(path, require=NEEDED[kind], optional=OPTIONAL.get(kind, []), columns=own)
    found = [name for name in wanted if table.meta["missing"].get(name, len(table)) < len(table)]
    meta = {key: {name: table.meta[key][name] for name in found} for key in ("columns", "missing")}
    return Table({name: table[name] for name in found}, meta=meta | {"unused": {}}, copy=False)


@stage
def simulated_field(seed: int, quick: bool, r_limit: float) -> Field:
    """The stripe without its hosts, a little deeper than `r_limit`."""
    if r_limit > 22.5:
        raise ValueError(f"r_limit is {r_limit}, but the simulated stripe reaches no deeper than 22.5")
    depth = max(r_limit, USUAL_LIMIT) + 0.2
    return simulate_field(np.random.default_rng([seed, 1]), length=36 if quick else 110, depth=depth)


def training_sample(inputs: Inputs, bands: str = "gri") -> Table:
    """The cleaned training set, in those of `bands` that it has."""
    if inputs.training:
        table = read_sample("training", inputs.training, inputs.columns)
    else:
        table = _simulated_training(inputs.seed, inputs.quick)
    bands = "".join(band for band in bands if band in table.colnames)
    return quenching.select_training(table, max_redshift=inputs.max_redshift, bands=bands)


@stage
def _simulated_training(seed: int, quick: bool) -> Table:
    return training_set(60_000 if quick else 240_000, np.random.default_rng([seed, 2]))


def clean(
    photometry: Table, hosts: Table, training: Table, inputs: Inputs, footprint: quenching.Footprint | None = None
) -> Survey:
    """Cut the photometry and the hosts to go with a cleaned training set, and find the footprint if none is given."""
    depth = quenching.catalogue_depth(photometry["r"])
    r_limit = min(inputs.r_limit or USUAL_LIMIT, depth)
    bands = [band for band in "gri" if band in training.colnames]
    photometry = quenching.select_photometry(photometry, r_limit=r_limit, bands=bands)
    footprint = footprint or quenching.Footprint.from_points(photometry["ra"], photometry["dec"])
    hosts = quenching.select_hosts(hosts, footprint, halo_range=inputs.halo_range, max_redshift=inputs.max_redshift)
    return Survey(photometry, hosts, training, footprint, r_limit)


@stage
def load_survey(inputs: Inputs) -> Survey:
    """The user's survey if any of its files is given, and else a simulated one. The two are never mixed."""
    if not (inputs.photometry or inputs.hosts or inputs.training or inputs.footprint):
        rng = np.random.default_rng([inputs.seed, 3])
        field = simulated_field(inputs.seed, inputs.quick, inputs.r_limit or USUAL_LIMIT)
        groups = add_groups(field, rng, n_hosts=inputs.n_hosts, curve=inputs.true_curve)
        survey = clean(groups.photometry, group_catalogue(groups.hosts, rng), training_sample(inputs), inputs)
        return survey._replace(
            truth=groups.members[np.isin(groups.hosts["ra"], survey.hosts["ra"])[groups.members["host"]]]
        )
    if not (inputs.photometry and inputs.hosts and inputs.training):
        lacking = " and ".join(name for name in ("photometry", "hosts", "training") if not getattr(inputs, name))
        raise ValueError(f"real files are never mixed with simulated ones: give {lacking} too")
    known = {f"{prefix}{name}" for kind in NEEDED for prefix in ("", f"{kind}.") for name in NEEDED[kind]}
    known |= {f"{prefix}{name}" for kind in OPTIONAL for prefix in ("", f"{kind}.") for name in OPTIONAL[kind]}
    if unknown := inputs.columns.keys() - known:
        raise ValueError(f"columns names {min(unknown)!r}, which is not one of {', '.join(sorted(known))}")
    hosts = read_sample("hosts", inputs.hosts, inputs.columns)
    photometry = read_sample("photometry", inputs.photometry, inputs.columns)
    training = training_sample(inputs, "gri" if "i" in photometry.colnames else "gr")
    return clean(photometry, hosts, training, inputs, read_footprint(inputs.footprint) if inputs.footprint else None)
