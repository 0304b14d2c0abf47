import ast
from pathlib import Path

LIBRARY = Path(__file__).parents[1] / "analysis_lib"
LAYERS = [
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
