import ast
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
from numba.extending import is_jitted

from analysis_lib.mocks.images import simulate_cutout
from analysis_lib.mocks.kinds import dwarfs_of_kind
from analysis_lib.profiles import measure_galaxy

ROOT = Path(__file__).parents[1]
SOURCES = list((ROOT / "analysis_lib").rglob("*.py"))
IN_ANOTHER_ORDER = """import importlib, pickle, sys
from tests.test_compiled import profiles
for module, name, signature in pickle.load(sys.stdin.buffer):
    getattr(importlib.import_module(module), name).compile(signature)
pickle.dump(profiles(), sys.stdout.buffer)"""


def profiles():
    rng = np.random.default_rng(0)
    galaxies = [measure_galaxy(simulate_cutout(model, rng)) for model in dwarfs_of_kind("blend", 20, rng)]
    assert sum(galaxy.status == "ok" for galaxy in galaxies) > 10
    return [galaxy.profile.as_array().tobytes() for galaxy in galaxies]


def fastmath_kernels():
    for module in sorted(name for name in sys.modules if name.startswith("analysis_lib.")):
        for name, value in vars(sys.modules[module]).items():
            if is_jitted(value) and value.targetoptions.get("fastmath"):
                yield from ((module, name, signature) for signature in value.signatures)


def test_results_do_not_depend_on_which_kernel_was_compiled_first(tmp_path):
    expected = profiles()
    other = subprocess.run(
        [sys.executable, "-c", IN_ANOTHER_ORDER],
        input=pickle.dumps(list(fastmath_kernels())),
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        cwd=ROOT,
        stdout=subprocess.PIPE,
        check=True,
    )
    differs = [ours != theirs for ours, theirs in zip(expected, pickle.loads(other.stdout), strict=True)]
    assert sum(differs) == 0


def test_an_edit_to_a_kernel_reaches_those_that_call_it_from_other_files(tmp_path):
    def write(name, result, imports=""):
        source = f"from analysis_lib.compiled import kernel\n{imports}\n@kernel\ndef {name}(): return {result}"
        (tmp_path / f"{name}.py").write_text(source)

    def result_and_cache_hits():
        script = "from outer import outer; print(outer(), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()

    write("inner", 1)
    write("middle", "inner()", "from inner import inner")
    write("outer", "middle()", "from middle import middle")
    assert result_and_cache_hits() == ["1", "0"]
    assert result_and_cache_hits() == ["1", "1"]
    write("inner", 22)
    assert result_and_cache_hits() == ["22", "0"]


def test_every_kernel_is_compiled_in_one_way():
    assert [path.name for path in SOURCES if "from numba" in path.read_text("utf-8")] == ["compiled.py"]


def test_no_fastmath_kernel_compiles_the_power_that_all_kernels_share():
    nodes = (node for path in SOURCES for node in ast.walk(ast.parse(path.read_text("utf-8"))))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    fast = [node for node in functions if any("fastmath" in ast.unparse(line) for line in node.decorator_list)]
    assert fast and [node.name for node in fast if "**" in ast.unparse(node)] == []
