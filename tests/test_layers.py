import ast
import os
import subprocess
import sys
from pathlib import Path

LIBRARY = Path(__file__).parents[1] / "analysis_lib"
LAYERS = [
    {"compiled"},
    {"cutout", "cosmology", "cuts", "schechter", "sky", "threads", "__init__"},
    {"sample", "profiles", "shapes", "quenching"},
    {"io", "mocks"},
    {"pipelines", "plots"},
    {"batch"},
    {"runner"},
]
HEIGHT = {part: height for height, parts in enumerate(LAYERS) for part in parts}


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [(prefix + alias.name).split(".") for alias in node.names]
            parts = [name[1] for name in names if name[0] == "analysis_lib"]
            yield from (part if list(LIBRARY.glob(f"{part}*")) else "__init__" for part in parts)


def test_imports_point_down():
    for path in LIBRARY.rglob("*.py"):
        own = path.relative_to(LIBRARY).parts[0].removesuffix(".py")
        for part in set(imported_parts(path)) - {own}:
            assert HEIGHT[part] < HEIGHT[own], f"{path} imports {part}"


def test_importing_the_library_leaves_it_safe_to_fork():
    modules = [".".join(path.relative_to(LIBRARY.parent).with_suffix("").parts) for path in LIBRARY.rglob("[!_]*.py")]
    script = f"""from analysis_lib.runner.nursery import ALWAYS, preload
preload([*ALWAYS, *{modules}, "seaborn", "photutils.isophote"])
import sys, psutil
assert psutil.Process().num_threads() == 1 and "pyarrow" in sys.modules and "jax" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
