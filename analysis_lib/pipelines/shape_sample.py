"""The axis ratios from which shapes are inferred: those of the simulated survey's pixels, or a user's catalogue."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from analysis_lib.cosmology import kpc_per_arcsec
from analysis_lib.io import read_catalog
from analysis_lib.mocks.dwarfs import true_shapes
from analysis_lib.pipelines.dwarf_images import measured_survey, truth_of
from analysis_lib.pipelines.recipe import Recipe
from analysis_lib.sample import nearest_neighbour
from analysis_lib.shapes import Posterior, infer_shapes, paper_recipe
from analysis_lib.shapes.histogram import clean_sample

Rows = np.ndarray | slice
ALL = slice(None)


class ShapeSample:
    """Galaxies with b/a at one or more `places`, such as ``"1re"`` or ``"5kpc"``, chosen by a chapter's parameters.

    A catalogue with a single `axis_ratio` has the one place ``"given"``.
    """

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.parameters = p = parameters
        radii, kpc = p.get("radii", [1.0]), p.get("physical_radii")
        self.places = [f"{size:g}{'kpc' if kpc else 're'}" for size in sorted(set(kpc or radii))]
        self.simulated, self._truth = not p.get("shapes_catalog"), None
        if self.simulated:
            if p.get("neighbours"):
                raise ValueError("real neighbours are never mixed with simulated dwarfs: give shapes_catalog too")
            size = {name: p[name] for name in ("seed", "n_dwarfs", "quick")}
            recipe = Recipe(p["method"], radii, kpc)
            (self.galaxies,) = measured_survey([recipe], **size, shape_trend=p["shape_trend"], depth=p["depth"])
            self._truth = truth_of(self.galaxies, **size)
        else:
            self._read(p["shapes_catalog"])

    def _read(self, path: Path) -> None:
        columns = self.parameters["columns"]
        self.galaxies = table = read_catalog(path, columns=columns)
        measured = [m[1] for name in table.colnames if (m := re.fullmatch(r"axis_ratio_([\d.]+(?:re|kpc))", name))]
        if not measured or {"axis_ratio", "ellipticity"} & set(columns):
            self.galaxies = table = read_catalog(path, require=["axis_ratio"], columns=columns)
            self.places = ["given"]
            for name in {"axis_ratio", "axis_ratio_error"} & set(table.meta["columns"]):
                table[f"{name}_given"] = table[name]
        elif not (found := [place for place in self.places if place in measured]):
            raise ValueError(f"{path.name} has b/a at {', '.join(measured)}, not at {', '.join(self.places)}")
        else:
            self.places = found
        for place in self.places:
            if np.isfinite(table[f"axis_ratio_{place}"]).any():
                clean_sample(*self.values(place))
        if not any(self.count(place) for place in self.places):
            raise ValueError(f"{path.name} has no galaxy with a measured b/a")
        if neighbours := self.parameters.get("neighbours"):
            if lacking := {"ra", "dec", "redshift"} - set(table.meta["columns"]):
                raise ValueError(f"to find neighbours, {path.name} needs {', '.join(sorted(lacking))}")
            giants = read_catalog(neighbours, require=["ra", "dec", "redshift", "log_mass"])
            table["neighbour_distance"] = nearest_neighbour(table, giants)

    def column(self, name: str, default: float = np.nan) -> np.ndarray:
        """A column as floats, or `default` for every galaxy if there is none."""
        if name not in self.galaxies.colnames:
            return np.full(len(self.galaxies), default)
        return np.ma.filled(self.galaxies[name].data.astype(float), np.nan)

    def values(self, place: str, rows: Rows = ALL) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """b/a, its error and the weight. The parameter `default_error` stands in for a missing error."""
        errors = np.nan_to_num(self.column(f"axis_ratio_error_{place}"), nan=self.parameters["default_error"])
        return self.column(f"axis_ratio_{place}")[rows], errors[rows], self.column("weight", 1.0)[rows]

    def count(self, place: str, rows: Rows = ALL) -> int:
        """How many of these galaxies can be used at this place."""
        q, _, weights = self.values(place, rows)
        return int(np.sum(np.isfinite(q) & (weights > 0)))

    def fit(self, place: str, rows: Rows = ALL) -> Posterior:
        """The posterior of these galaxies, by the chapter's `method`."""
        (q, errors, weights), seed = self.values(place, rows), self.parameters["seed"]
        if self.parameters["method"] == "paper":
            return paper_recipe(q, weights=weights, seed=seed, steps=600 if self.parameters["quick"] else 3000)
        return infer_shapes(q, errors=errors, weights=weights, seed=seed)

    def truth(self, place: str, rows: Rows = ALL) -> tuple[float, float] | None:
        """The true, weighted mean B/A and C/A of these galaxies, if they are simulated."""
        if self._truth is None or not self.count(place, rows):
            return None
        truth, radius = self._truth[rows], float(place.rstrip("rekpc"))
        radii = radius / (truth["true_r_eff"] * kpc_per_arcsec(truth["true_redshift"])) if "kpc" in place else radius
        b, c, _ = true_shapes(truth, radii, self.parameters["shape_trend"])
        return tuple(np.average([b, c], axis=1, weights=self.column("weight")[rows]))

    def table(self, fits: Mapping[tuple[str, str], Posterior | None], subsets: Mapping[str, Rows]) -> Table:
        """A row for each (subset, place) of `fits`. One with no posterior is marked as having too few galaxies."""
        rows = []
        for (subset, place), fit in fits.items():
            status = "too few galaxies" if fit is None else "fitted" if fit.converged else "not converged"
            row: dict = {
                "subset": subset,
                "radius": place,
                "status": status,
                "n_galaxies": self.count(place, subsets[subset]),
            }
            rows.append(row | (fit.summary() if fit else {}))
            if truth := self.truth(place, subsets[subset]):
                rows[-1] |= {"true_mean_b": truth[0], "true_mean_c": truth[1]}
        blank: dict = dict.fromkeys(["mean_b", "mean_b_error", "mean_c", "mean_c_error"], np.nan) | {"converged": False}
        names = dict.fromkeys(name for row in [*rows, blank] for name in row)
        return Table({name: [row.get(name, blank.get(name, np.nan)) for row in rows] for name in names})


def place_label(place: str) -> str:
    """A place as a figure shows it."""
    return place.replace("re", r" $r_\mathrm{eff}$").replace("kpc", " kpc").replace("given", "As catalogued")
