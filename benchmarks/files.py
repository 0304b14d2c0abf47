"""Reading and writing tables, plotting, and starting up."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.csv
from astropy.table import Table

from analysis_lib.io import read_catalog
from analysis_lib.io.results import write_result
from analysis_lib.mocks.images import GalaxyModel, simulate_cutout
from analysis_lib.plots.galaxy import show_galaxy
from analysis_lib.plots.style import SIMULATED, figure
from analysis_lib.profiles import Galaxy, measure_galaxy
from benchmarks.timing import Feature

FIRST_CALL = """
import numpy as np
from analysis_lib.profiles import Cutout, measure_galaxy
y, x = np.mgrid[-40:41, -40:41]
measure_galaxy(Cutout(np.exp(-np.hypot(x, 2 * y) / 5), 1e-6, pixel_scale=1, zero_point=27))
"""


def _first_call(cached: bool) -> None:
    with TemporaryDirectory() as empty:
        environment = os.environ | ({} if cached else {"NUMBA_CACHE_DIR": empty})
        subprocess.run([sys.executable, "-c", FIRST_CALL], check=True, env=environment)


def _plot(galaxy: Galaxy) -> None:
    fig, ax = figure(source=SIMULATED)
    show_galaxy(ax, galaxy)
    fig.savefig(BytesIO())


def features() -> Iterator[Feature]:
    rng = np.random.default_rng()
    for n in (130_000, 1_300_000):
        with TemporaryDirectory() as name:
            csv, fits, ecsv = (Path(name) / f"table.{kind}" for kind in ("csv", "fits", "ecsv"))
            table = Table(rng.uniform(13, 22, (n, 5)).round(5), names=["ra", "dec", "g", "r", "i"])
            pyarrow.csv.write_csv(pyarrow.table(dict(table.columns)), csv)
            table.write(fits)
            yield Feature("Write ECSV", n, "rows", partial(write_result, table, ecsv, {}))
            for path in (csv, fits, ecsv):
                yield Feature(
                    f"Read {path.suffix[1:].upper()}", n, "rows", partial(read_catalog, path), path.read_bytes
                )
    yield Feature(
        "Plot a galaxy", 1, "galaxy", partial(_plot, measure_galaxy(simulate_cutout(GalaxyModel(19, 2, 0.5), rng)))
    )
    yield Feature("Import and measure, kernels cached", 1, "galaxy", partial(_first_call, True))
    yield Feature("Import and measure, compiling", 1, "galaxy", partial(_first_call, False))
