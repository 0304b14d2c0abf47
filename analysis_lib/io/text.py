"""Read a delimited text table as people really save it: any separator, decimal commas, titles and empty rows."""

import csv
import re
from collections import Counter
from io import BytesIO
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from astropy.table import MaskedColumn, Table

from analysis_lib.io.names import MISSING, TEXT_NAMES, is_known, simplify

_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_UNIT_OR_RULE = re.compile(r"[-=: ]*|\[.*\]|\(.*\)|deg(rees)?|mag|arc(sec|min)|[kM]pc|km/s|dex|Msun")


def read_text(stream: BinaryIO, start: str) -> Table:
    """Read the table whose first lines are `start`. Without a header, columns are called col1, col2 and so on."""
    lines = start.splitlines()[:1000]
    delimiter, names, skip = _layout(lines)
    if delimiter == " ":
        stream = BytesIO(b"\n".join(b" ".join(line.split()) for line in stream.read().splitlines()))
    ragged = []

    def on_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f"{delimiter} \t\x1a") and not row.text.lstrip().startswith("#"):
            ragged.append(f"the line {row.text[:60]!r} has {row.actual_columns} fields, not {row.expected_columns}")
        return "error" if ragged else "skip"

    try:
        cells = pyarrow.csv.read_csv(
            stream,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, use_threads=False, block_size=1 << 22),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged_row),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise ValueError(
            f"{ragged[0] if ragged else error}; mend it, or get the file again if it is truncated"
        ) from None
    columns = dict(zip(names, cells.columns, strict=True))
    del cells
    keep = _data_rows(columns)
    comma = _has_decimal_commas([cell.strip() for row in _split(lines[skip:], delimiter) for cell in row], delimiter)
    table = Table()
    for name in names:  # one column at a time, so that the text is freed as the numbers are made
        text = columns.pop(name) if keep is None else columns.pop(name).filter(keep)
        table.add_column(_typed(text, comma, simplify(name) in TEXT_NAMES), name=name, copy=False)
        pa.default_memory_pool().release_unused()
    return table


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    tidy = (" ".join(line.split()) if delimiter == " " else line for line in lines)
    return [[cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])] for line in tidy]


def _layout(lines: list[str]) -> tuple[str, list[str], int]:
    """The delimiter, the column names, and how many lines come before the data."""
    comment = [line.lstrip().startswith("#") for line in lines]
    options = []
    for delimiter in "\t;|, \x1f":  # the last is in no text, so it gives one column
        rows = _split([line.lstrip("# ") for line in lines], delimiter)
        body = [i for i, row in enumerate(rows) if any(row) and not comment[i]]
        if not body:
            raise ValueError("the file has no rows; give a table with a header and data")
        numeric = [any(map(_NUMBER.fullmatch, row)) for row in rows]
        width = Counter(len(rows[i]) for i in reversed([i for i in body if numeric[i]] or body)).most_common(1)[0][0]
        if width == 1 and delimiter != "\x1f":
            continue
        full = [i for i, row in enumerate(rows) if len(row) == width and any(row)]
        data = [i for i in full if numeric[i] and not comment[i]]
        last = data[:2][-1] if data else len(rows)  # a title may hold a number too
        known = {i: sum(map(is_known, rows[i])) for i in full if i < last}
        heads = [i for i in known if not numeric[i] or known[i] > 1]
        if heads:
            head = max(heads, key=lambda i: (known[i], not comment[i], sum(map(bool, rows[i])), comment[i] * i))
            skip = head + 1
            while skip < len(rows) and all(map(_UNIT_OR_RULE.fullmatch, rows[skip])):
                skip += 1
            options.append(((known[head], bool(data), width > 1), delimiter, _unique(rows[head]), skip))
        elif data and data[0] == body[0]:
            options.append(((0, True, width > 1), delimiter, _unique([""] * width), body[0]))
    if not options or not any(max(options, key=lambda option: option[0])[0]):
        raise ValueError("no line names every column of the rows below it; give a table with one header line")
    return max(options, key=lambda option: option[0])[1:]


def _unique(names: list[str]) -> list[str]:
    names = [name or f"col{i + 1}" for i, name in enumerate(names)]
    return [f"{name}_{names[: i + 1].count(name)}" if names.count(name) > 1 else name for i, name in enumerate(names)]


def _data_rows(columns: dict[str, pa.ChunkedArray]) -> pa.Array | None:
    """Which rows are neither empty nor commented out; None for all."""
    name, first = next(iter(columns.items()))
    drop = np.ones(len(first), bool)
    for column in columns.values():
        if drop.any():
            drop &= pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()
    if simplify(name) not in TEXT_NAMES:  # a name may start with anything
        drop |= pc.and_(pc.starts_with(first, "#"), pc.invert(pc.starts_with(first, "#N/A"))).to_numpy()
    return pa.array(~drop) if drop.any() else None


def _has_decimal_commas(cells: list[str], delimiter: str) -> bool:
    """1,234 alone could be a thousand and more, so it takes a plainer number or semicolons to decide."""
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    commas = [cell for cell in numbers if "," in cell]
    plain = any(not re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", cell) for cell in commas)
    return plain or (bool(commas) and delimiter == ";" and not any("." in cell for cell in numbers))


def _typed(text: pa.ChunkedArray, decimal_comma: bool, is_text: bool) -> np.ndarray:
    """Integers, floats or text. Whole numbers with leading zeros, or too long for 64 bits, stay text."""
    if not is_text and not decimal_comma and (numbers := _numbers(text)) is not None:
        return numbers
    text = pc.utf8_trim_whitespace(text)
    if not is_text:
        tidy = pc.replace_substring(pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(MISSING)), None, text), "−", "-")
        if decimal_comma:  # beside decimal commas, 1.234 could be a thousand and more, so it stays text
            tidy = pc.replace_substring_regex(tidy, r"^(-?[1-9]\d{0,2})\.(\d{3})$", r"\1 \2")
            tidy = pc.replace_substring(tidy, ",", ".")
        if (numbers := _numbers(tidy)) is not None:
            return numbers
    return np.concatenate([np.array(chunk.to_pylist(), dtype=str) for chunk in text.chunks] or [np.array([], str)])


def _numbers(text: pa.ChunkedArray) -> np.ndarray | None:
    if not all(pc.all(pc.match_substring_regex(part, r"^-?\d+$")).as_py() for part in (text[:100], text)):
        kinds = [pa.float64()]
    else:
        kinds = [] if pc.any(pc.match_substring_regex(text, r"^0\d")).as_py() else [pa.int64(), pa.uint64()]
    for kind in kinds:
        try:
            values = text.cast(kind)
        except pa.ArrowInvalid:
            continue
        if kind == pa.float64() or not values.null_count:
            return np.require(values.to_numpy(), requirements="W")
        return MaskedColumn(np.array(values.fill_null(0)), mask=np.array(values.is_null()))
    return None
