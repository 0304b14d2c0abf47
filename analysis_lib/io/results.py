"""Result tables: ECSV files that are written whole or not at all, and that record how they were made."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from astropy.table import Table
from platformdirs import user_cache_path

FORMAT_VERSION = 1
PACKAGES = "dwarfbook numpy scipy astropy photutils numba emcee keras jax speclite kcorrect".split()  # noqa: SIM905


def cache_folder() -> Path:
    """Where intermediate files are kept: `DWARFBOOK_CACHE`, or else the user's cache. It is safe to delete."""
    return Path(os.environ.get("DWARFBOOK_CACHE") or user_cache_path("dwarfbook")).expanduser()


@cache
def versions() -> dict[str, str]:
    """The installed version of each package that can change a result."""
    return {name: version(name) for name in PACKAGES}


def file_hash(path: Path) -> str:
    """The SHA-256 of a file, or of the names and contents of the files in a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listing = "".join(f"{file.relative_to(path).as_posix()} {file_hash(file)}\n" for file in files)
        return hashlib.sha256(os.fsencode(listing)).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def provenance(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The record kept with a result. A `Path` among the parameters is an input, kept as its name and hash."""
    inputs = {name: value for name, value in parameters.items() if isinstance(value, Path)}
    return {
        "format_version": FORMAT_VERSION,
        "seed": parameters.get("seed"),
        "parameters": {**parameters, **{name: path.name for name, path in inputs.items()}},
        "input_hashes": {name: file_hash(path) for name, path in inputs.items()},
        "versions": dict(versions()),
    }


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def is_result(path: Path) -> bool:
    """Whether `write_result` wrote this file."""
    with path.open("rb") as file:
        for line in file:
            if not line.startswith(b"#"):
                break
            if b"dwarfbook:" in line:
                return True
    return False


def write_result(table: Table, path: Path, record: Mapping[str, Any]) -> None:
    """Write `table` as ECSV with `record` as `meta["dwarfbook"]`, unless that would replace somebody else's file."""
    if path.exists() and not is_result(path):
        raise FileExistsError(f"{path} exists and Dwarfbook did not write it: move it, or choose another folder")
    table = Table(table, copy=False, meta={**table.meta, "dwarfbook": dict(record)})
    with replacing(path) as partial:
        table.write(partial, format="ascii.ecsv", overwrite=True)
