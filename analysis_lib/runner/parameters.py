"""A chapter's parameters, read from its parameters cell, which is their only declaration.

Each line there reads `name: type = default  # Meaning`. The meaning may end in `(LOW to HIGH)` or `(one of a, b)`.
"""

import ast
import difflib
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

KINDS = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "str": "text",
    "Path": "the path of a file or folder",
    "list": "a list, such as [1, 4]",
    "dict": "a mapping, such as {redshift: Z}",
}
TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def _convert(value: Any, annotation: str) -> Any:
    """Give `value`, which may still be text as typed, this type. Raises TypeError or ValueError if it has another."""
    kind, _, inner = annotation.removesuffix("]").partition("[")
    if kind == "Optional":
        return None if str(value).lower() in ("", "none", "null") else _convert(value, inner)
    if kind == "list" and isinstance(value, str):
        value = yaml.load(f"[{value.strip(' ()[]')}]", yaml.BaseLoader)
    if kind == "dict" and isinstance(value, str):
        value = yaml.load(value if "{" in value else "{" + value.replace("=", ": ") + "}", yaml.BaseLoader)
    if kind == "list":
        return [_convert(item, inner) for item in (value if isinstance(value, list | tuple) else [value])]
    if kind == "dict" and isinstance(value, dict):
        return {str(key): _convert(item, "str") for key, item in value.items()}
    if kind == "bool" and str(value).lower() in TRUTHS:
        return TRUTHS[str(value).lower()]
    if kind in ("str", "Path") and isinstance(value, str | Path | int | float) and value != "":
        return str(value) if kind == "str" else Path(str(value)).expanduser()
    if kind in ("int", "float") and not isinstance(value, bool) and math.isfinite(number := float(value)):
        if kind == "float":
            return number
        if number.is_integer():
            return int(number)
    raise TypeError


@dataclass(frozen=True)
class Parameter:
    """One line of a parameters cell."""

    name: str
    annotation: str
    default: Any
    meaning: str

    @property
    def type_name(self) -> str:
        """The type as shown to users."""
        return re.sub(r"^Optional\[(.*)]$", r"\1", self.annotation).replace("Path", "path")

    def check(self, given: Any) -> Any:
        """Return `given` as this parameter's type, or raise an error that shows the value and what is allowed."""
        try:
            value = _convert(given, self.annotation)
        except (TypeError, ValueError, yaml.YAMLError):
            kind = KINDS[self.annotation.removeprefix("Optional[").split("[")[0].rstrip("]")]
            raise ValueError(f"{self.name} must be {kind}, not {given!r}. It means: {self.meaning}") from None
        if value is None:
            return None
        if value == [] and self.default:
            raise ValueError(f"{self.name} needs at least one value, such as {self.default}")
        bounds = re.search(r"\(([-+.\de]+) to ([-+.\de]+)\)$", self.meaning)
        choices = re.search(r"\(one of (.*)\)$", self.meaning)
        for item in value if isinstance(value, list) else [value]:
            if bounds and not float(bounds[1]) <= item <= float(bounds[2]):
                raise ValueError(f"{self.name} is {given}, outside its range of {bounds[1]} to {bounds[2]}")
            if choices and item not in choices[1].split(", "):
                raise ValueError(f"{self.name} is {given!r}, but must be one of {choices[1]}")
        if isinstance(value, Path):
            if not value.exists():
                raise FileNotFoundError(f"{self.name}: there is no file or folder {str(given)!r}")
            return value.absolute()
        return value


def declared(source: str) -> dict[str, Parameter]:
    """The parameters that this cell declares."""
    lines = source.splitlines()
    parameters = {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.AnnAssign) and node.value:
            name = ast.unparse(node.target)
            meaning = lines[(node.end_lineno or 1) - 1].encode()[node.end_col_offset :].decode().strip(" #")
            default = ast.literal_eval(node.value) if _is_literal(node.value) else ast.unparse(node.value)
            parameters[name] = Parameter(name, ast.unparse(node.annotation), default, meaning)
    return parameters


def _is_literal(node: ast.expr) -> bool:
    """A reader who edits the cell may write `Path("mine.csv")` or `10**8`."""
    return not any(isinstance(part, ast.Name | ast.BinOp) for part in ast.walk(node))


def require_known(name: str, known: Collection[str], what: str = "parameter") -> None:
    """Refuse a misspelt name, and suggest the nearest."""
    if name not in known:
        nearest = difflib.get_close_matches(name.lower(), known, n=1)
        advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(known)}"
        raise ValueError(f"there is no {what} {name!r}. {advice}")
