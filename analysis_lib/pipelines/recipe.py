"""How each galaxy of a survey is measured, and the table that the measurements make."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from astropy.table import Column, Table

from analysis_lib.profiles import Cutout, Galaxy, measure_galaxy, row_units
from analysis_lib.profiles.galaxy import RADII


@dataclass(init=False)
class Recipe:
    """The `method` of `measure_galaxy`, and where b/a is read: at 1-4 r_eff, at further `radii`, and at `kpc`."""

    method: Any
    radii: tuple[float, ...]
    kpc: tuple[float, ...]

    def __init__(self, method: str = "ours", radii: Sequence[float] = (), kpc: Sequence[float] | None = None) -> None:
        self.method = method
        self.radii, self.kpc = (tuple(sorted(set(map(float, each)))) for each in ([*RADII, *radii], kpc or ()))
        if not all(0 < radius <= 40 for radius in self.radii + self.kpc):
            raise ValueError(f"the radii are {self.radii + self.kpc}: give values above 0 and up to 40")

    def measure(self, cutout: Cutout, redshift: float = np.nan) -> tuple[Galaxy, dict]:
        """The measured galaxy, and its row."""
        reach = max(1.25 * self.radii[-1], 8 * bool(self.kpc))  # in units of the Sersic fit's r_eff
        galaxy = measure_galaxy(cutout, method=self.method, max_radius=reach)
        return galaxy, galaxy.row(self.radii, self.kpc, redshift)

    def table(self, rows: Iterable[Mapping]) -> Table:
        """These rows with their units. What a row lacks is NaN."""
        units, numbers, statuses = row_units(self.radii, self.kpc), [], []
        del units["status"]
        for row in rows:
            numbers.append(np.array([row.get(name, np.nan) for name in units]))
            statuses.append(row["status"])
        table = Table(np.reshape(numbers, (-1, len(units))), names=list(units), units=units)
        table.add_column(Column(statuses, "status", str), 0)
        return table
