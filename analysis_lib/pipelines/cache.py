"""Keep the results of slow stages on disk, under keys that change whenever the result could."""

import functools
import hashlib
import inspect
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import joblib
from filelock import FileLock

from analysis_lib.io.results import cache_folder, file_hash, replacing, versions

LIBRARY = Path(__file__).parents[1]
MAX_BYTES = 5 * 2**30

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@functools.cache
def code_hash() -> str:
    """A hash of all the code that a stage can reach, and of the versions of the packages beneath it."""
    files = [file for file in sorted(LIBRARY.rglob("*.py")) if file.parent.name not in ("runner", "plots")]
    return hashlib.sha256(repr(versions()).encode() + b"".join(file.read_bytes() for file in files)).hexdigest()


def by_content(value: Any) -> Any:
    """`value` with each `Path` in it replaced by its name and hash."""
    if isinstance(value, Path):
        return value.name, file_hash(value)
    if isinstance(value, dict):
        return {key: by_content(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [by_content(item) for item in value]
    return float(value) if type(value) is int and abs(value) < 2**53 else value  # 2 and 2.0 ask for the same thing


def _make_room(folder: Path) -> None:
    """Delete the least recently used results beyond `MAX_BYTES`."""
    with suppress(FileNotFoundError):  # another process is doing the same
        total = 0
        for file in sorted(folder.glob("[!.]*.pickle"), key=lambda file: -file.stat().st_mtime):
            total += file.stat().st_size
            if total > MAX_BYTES:
                file.unlink()


def stage(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Cache `function` on its arguments (a `Path` by its content) and on the library's code.

    Chapters that ask for the same result at the same time compute it once between them.
    """

    @functools.wraps(function)
    def cached(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        call = inspect.signature(function).bind(*args, **kwargs)
        call.apply_defaults()
        key = joblib.hash((function.__module__, code_hash(), by_content(dict(call.arguments))))
        path = cache_folder() / "stages" / f"{function.__name__}-{key}.pickle"
        with FileLock(path.with_suffix(".lock")):
            if path.exists():
                path.touch()
                with path.open("rb") as stored:
                    return pickle.load(stored)
            result = function(*args, **kwargs)
            _make_room(path.parent)
            with replacing(path) as partial, partial.open("wb") as file:
                pickle.dump(result, file, protocol=5)
            return result

    return cached
