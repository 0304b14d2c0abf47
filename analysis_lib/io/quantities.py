"""Find one of our quantities among a table's columns, and bring it to our units."""

import re
from typing import NamedTuple

import numpy as np
from astropy.coordinates import Angle
from astropy.table import Table

from analysis_lib.cosmology import HUBBLE_CONSTANT, SPEED_OF_LIGHT
from analysis_lib.io.names import (
    ALIASES,
    MAGNITUDE_ARRAYS,
    MAGNITUDES,
    MISSING,
    NANOMAGGY_ARRAYS,
    TEXT_QUANTITIES,
    UNIT_IN_NAME,
    simplify,
)
from analysis_lib.io.planes import NANOMAGGY_ZERO_POINT

SENTINELS = (-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999)
LOG_H = np.log10(HUBBLE_CONSTANT / 100)
NO_STAR_FORMATION = -15.0  # the log sSFR given to a rate of exactly 0

# Surveys mark a failed measurement with many numbers (-1, 0, -30, 99), all outside these ranges.
RANGES = {"redshift": (-0.01, 15), "log_mass": (2, 13.5), "log_ssfr": (-20, -6), "log_halo_mass": (8, 16.5)}
RANGES |= dict.fromkeys(("g", "r", "i", "r_petro"), (3, 35)) | dict.fromkeys(("g_r", "r_i", "g_i"), (-5, 5))
_FALLBACKS = {"redshift": "cz", "axis_ratio": "ellipticity", "log_ssfr": "log_sfr"}


class Found(NamedTuple):
    """Values, and how they were made from the file's columns."""

    values: np.ndarray
    recipe: str


class Finder:
    """Looks up quantities in `table`. `columns` maps a quantity to the file's column, over the usual names."""

    def __init__(self, table: Table, columns: dict[str, str]) -> None:
        self.table, self.columns = table, dict(columns)
        self.simple = {name: simplify(name) for name in table.colnames}
        for quantity, other in _FALLBACKS.items():
            if simplify(columns.get(quantity, "")) in ALIASES[other].split():
                self.columns[other] = self.columns.pop(quantity)

    def find(self, quantity: str) -> Found | None:
        """The quantity, from a column of its own or else from others; ValueError if it is there but unusable."""
        other = _FALLBACKS.get(quantity)
        if quantity in ("g", "r", "i"):
            return self._magnitude(quantity)
        if other not in self.columns and (name := self.column(quantity)):
            return self._convert(quantity, name)
        if quantity in ("ra", "dec"):
            return self._from_sexagesimal_columns(quantity)
        if other is None or (found := self.find(other)) is None:
            return None
        if other == "cz":
            return _within("redshift", found.values / SPEED_OF_LIGHT, f"{found.recipe} / c")
        if other == "ellipticity":
            return Found(1 - found.values, f"1 - {found.recipe}")
        if mass := self.find("log_mass"):
            ratio = np.where(found.values == -np.inf, NO_STAR_FORMATION + 0 * mass.values, found.values - mass.values)
            return _within(quantity, ratio, f"{found.recipe} - log_mass")
        return None

    def column(self, quantity: str) -> str | None:
        """The name of the file's column that holds this quantity."""
        if quantity in self.columns or (quantity in self.table.colnames and quantity not in TEXT_QUANTITIES[1:]):
            return self.columns.get(quantity, quantity)
        aliases = ALIASES.get(quantity, simplify(quantity)).split()
        if quantity == "axis_ratio_error" and (ratio := self.column("axis_ratio") or self.column("ellipticity")):
            stem = simplify(ratio)
            aliases += [f"{stem}err", f"{stem}error", f"e{stem}", f"err{stem}", f"{stem[:-1]}err{stem[-1:]}"]
        for alias in aliases:
            names = self._called(alias)
            if quantity in TEXT_QUANTITIES[1:]:  # a column of numbers called sigma or mask lists no files
                names = [name for name in names if self.table[name].dtype.kind == "U"]
            if alias == "z":  # no galaxy's z magnitude is below 3, and no nearby galaxy's redshift is above it
                names = [name for name in names if 0 <= _median(self.numbers(name)) < 3]
            if alias in ("logmh", "lgmh"):  # in HI catalogues this is the mass of hydrogen
                names = [name for name in names if _median(self.numbers(name)) > 10.7]
            if names:
                return self._only(names, quantity)
        if quantity == "redshift" and self._called("z") and not self._called("cz"):
            median = _median(self.numbers(self._called("z")[0]))
            raise ValueError(f"z has a median of {median:.4g}, so it may be the z band and not a redshift")
        return None

    def numbers(self, name: str) -> np.ndarray:
        """A column, or an element such as MAG[2] of an array column, as floats with NaN for missing values."""
        element = None if name in self.table.colnames else re.fullmatch(r"(.+)\[(\d+)\]", name)
        column = self.table[element[1]][:, int(element[2])] if element else self.table[name]
        if column.ndim > 1:
            raise ValueError(f"{name} has {column.shape[1]} values in each row, so name one as {name}[0]")
        if column.dtype.kind in "UO":
            values = np.array([_number(text, name, row) for row, text in enumerate(column.tolist())])
        else:
            values = np.array(column, dtype=float)
            values[np.ma.getmaskarray(column)] = np.nan
        low = np.flatnonzero(values < -98)
        values[low[np.isin(values[low].round(2), SENTINELS) | (values[low] < -9000)]] = np.nan
        return values

    def _called(self, alias: str) -> list[str]:
        """Columns of this name, else those that a join has numbered, such as RA_1 and RA_2."""
        exact = [name for name, simple in self.simple.items() if simple == alias]
        names = exact or [n for n in self.simple if re.search(r"_[1-9]$", n) and simplify(n[:-2]) == alias]
        return [name for name in names if self.table[name].shape[1:] == ()]

    def _only(self, names: list[str], quantity: str) -> str:
        for other in names[1:] if quantity not in TEXT_QUANTITIES else ():
            if not _median(abs(self.numbers(other) - self.numbers(names[0]))) < 1e-3:
                raise ValueError(f"{names[0]} and {other} could both be {quantity}, and they differ")
        return names[0]

    def _unit(self, name: str) -> str:
        written = UNIT_IN_NAME.search(name)
        unit = getattr(self.table.columns.get(name), "unit", None)
        return str(unit or (written[1] if written else "")).lower()

    def _convert(self, quantity: str, name: str) -> Found:
        unit, simple = self._unit(name), simplify(name)
        if quantity in ("ra", "dec"):
            return self._angle(quantity, name, unit)
        column = self.table.columns.get(name)
        if quantity in TEXT_QUANTITIES:
            return Found(np.ma.filled(self.table[name].data.astype(str), ""), name)
        if quantity not in ALIASES and column is not None and column.dtype.kind != "f":  # a label or a flag
            return Found(column.data, name)
        values = self.numbers(name)
        is_linear = {
            "log_mass": lambda: _median(values) > 1e3,
            "log_halo_mass": lambda: _median(values) > 1e7,
            "log_ssfr": lambda: 0 < _median(values[values != 0]) < 1e-6,
            "log_sfr": lambda: simple.startswith("sfr") and "p50" not in simple and not any(values[values != -1] < 0),
        }.get(quantity, bool)()
        if is_linear:
            with np.errstate(divide="ignore", invalid="ignore"):
                values, name = np.log10(values), f"log10({name})"
            if quantity == "log_ssfr":
                values = np.maximum(values, NO_STAR_FORMATION)
        if quantity not in self.columns and quantity not in self.table.colnames:
            in_suns = ("200" in simple or simple == "g3logmhl" or re.search("sun|sol", unit)) and "h" not in unit
            if quantity == "log_halo_mass" and in_suns:
                values, name = values + LOG_H, f"{name} + log10(h)"
            in_atlas = simple in ("elpetromass", "sersicmass") or (simple == "mass" and self._called("nsaid"))
            if quantity == "log_mass" and in_atlas:  # the NASA-Sloan Atlas has h = 1
                values, name = values - 2 * LOG_H, f"{name} - 2 log10(h)"
        return _within(quantity, values, name)

    def _angle(self, quantity: str, name: str, unit: str) -> Found:
        column = self.table.columns.get(name)
        if column is not None and column.dtype.kind == "U" and re.search(r"\d[: hd°]+\d", "|".join(column[:100])):
            values = np.full(len(column), np.nan)
            given = column != ""
            values[given] = Angle(column[given].tolist(), "hourangle" if quantity == "ra" else "deg").degree
        else:
            factor = 180 / np.pi if unit.startswith("rad") else 15 if re.fullmatch("h|hrs?|hour.*", unit) else 1
            values = self.numbers(name) * factor
        limit = 360 if quantity == "ra" else 90
        if (beyond := np.flatnonzero(abs(values) > limit)).size:
            raise ValueError(f"{name} is {values[beyond[0]]:g} in row {beyond[0] + 1}, outside ±{limit} degrees")
        return Found(values, name)

    def _from_sexagesimal_columns(self, quantity: str) -> Found | None:
        """Journal tables split each coordinate into three columns, and a sign."""
        names = ["RAh", "RAm", "RAs"] if quantity == "ra" else ["DEd", "DEm", "DEs", "DE-"]
        if not set(names) <= set(self.table.colnames):
            return None
        factor = 15 if quantity == "ra" else np.where(self.table["DE-"] == "-", -1, 1)
        return Found(factor * (60.0 ** -np.arange(3) @ np.array([self.numbers(n) for n in names[:3]])), " ".join(names))

    def _magnitude(self, band: str) -> Found | None:
        families = [{b: self._called(form.format(b)) for b in "gri"} for form in MAGNITUDES.split()]
        for name, simple in self.simple.items():
            shape = self.table[name].shape[1:]
            if (simple in MAGNITUDE_ARRAYS.split() and shape == (5,)) or (
                simple in NANOMAGGY_ARRAYS.split() and shape == (7,)
            ):
                families.append({b: [f"{name}[{'FNugriz'[-shape[0] :].index(b)}]"] for b in "gri"})
        family = max(families, key=lambda names: sum(map(bool, names.values())))
        family |= {b: [self.columns[b]] for b in "gri" if b in self.columns}

        def direct(b: str) -> Found:
            # Of two columns from a join, the one in the same letter case as the other bands belongs with them.
            cases = {names[0].islower() for names in family.values() if len(names) == 1}
            name = self._only([n for n in family[b] if n.islower() in cases] or family[b], b)
            values = self.numbers(name)
            if simplify(name) in NANOMAGGY_ARRAYS.split():
                flux = np.where(values > 0, values, np.nan)
                return _within(b, NANOMAGGY_ZERO_POINT - 2.5 * np.log10(flux), f"22.5 - 2.5 log10({name})")
            if re.search("deg|pc|arc|jy", self._unit(name)):
                raise ValueError(f"{name} is in {self._unit(name)}, so it is not a magnitude")
            return _within(b, values, name)

        if family[band]:
            return direct(band)
        for other in "rgi":
            colour = "_".join(sorted({band, other}, key="gri".index))
            if family[other] and (found := self.find(colour)):
                known, bluer = direct(other), colour[0] == band
                values = known.values + (found.values if bluer else -found.values)
                return _within(band, values, f"{known.recipe} {'+' if bluer else '-'} ({found.recipe})")
        return None


def _number(text: object, name: str, row: int) -> float:
    if text is None or str(text).strip().lower() in MISSING:
        return np.nan
    try:
        return float(str(text).replace("−", "-"))
    except ValueError:
        raise ValueError(f"{name} has {text!r} in row {row + 1}, which is not a plain number such as 1234.5") from None


def _median(values: np.ndarray) -> float:
    sample = values[:: len(values) // 100_000 + 1]
    return float(np.median(sample[np.isfinite(sample)])) if np.isfinite(sample).any() else np.nan


def _within(quantity: str, values: np.ndarray, recipe: str) -> Found:
    """Count values outside the quantity's range as missing, unless they are so many that it is another quantity."""
    if quantity in RANGES:
        low, high = RANGES[quantity]
        outside = (values < low) | (values > high)
        if outside.any() and len(np.unique(values[outside])) > (np.isfinite(values) & ~outside).sum():
            raise ValueError(f"{recipe} has a median of {_median(values):.4g}, but {quantity} lies in {low} to {high}")
        values[outside] = np.nan
    return Found(values, recipe)
