"""What a running chapter asks of the book: checked parameters, example data, glued numbers and saved tables."""

import ast
import html
import re
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis_lib.runner.parameters import declared, require_known

if TYPE_CHECKING:
    from astropy.table import Table

CONDITION = re.compile(r"(?:#|<!--) Only (with|without): (\w+)")


def applies(source: str, conditions: Mapping[str, bool]) -> bool:
    """Whether a cell belongs in this run. One that opens with `# Only with: name` or `# Only without: name` may not."""
    marker = CONDITION.match(source)
    return not marker or marker[2] not in conditions or conditions[marker[2]] == (marker[1] == "with")


def _show(markup: str | None, **notes: Any) -> None:
    """Display HTML, with notes in the output's metadata for the runner."""
    from IPython.display import display

    content: dict = {"text/html": markup} if markup else {"application/x.dwarfbook+json": {}}
    display(content, raw=True, metadata={"dwarfbook": notes})


class Chapter:
    """A chapter as it runs. `out` is the folder for its results."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self.parameters = parameters
        self.out = Path(parameters["out"]).expanduser()
        self.conditions: dict[str, bool] = {}

    def __call__(self, lines: list[str]) -> list[str]:
        """As an IPython input transformer, empty the cells that do not apply."""
        return lines if applies("".join(lines), self.conditions) else ["pass\n"]

    def when(self, **conditions: object) -> None:
        """Say which of the later `Only with:` cells apply to this run."""
        self.conditions |= {name: bool(value) for name, value in conditions.items()}
        _show(None, conditions=dict(self.conditions), hidden=True)

    def glue(self, **values: object) -> None:
        """Hand values to the prose, where the `glue:text` role pastes them. A notebook also lists them here."""
        from myst_nb import glue

        for name, value in values.items():
            glue(name, str(value), display=False)
        _show("<br>".join(html.escape(f"{name}: {value}") for name, value in values.items()), hidden=True)

    def example_data(self, *groups: str) -> Path | None:
        """The folder of example data, once it holds these groups; else None, after a notice of what is missing."""
        from analysis_lib.io.examples import fetch_examples

        try:
            return fetch_examples(*groups)
        except FileNotFoundError as error:
            _show(
                '<div class="admonition attention"><p class="admonition-title">The example data are missing</p>'
                f"<p>The steps that need {html.escape(', '.join(groups))} are left out: {html.escape(str(error))}. "
                "Run <code>dwarfbook data</code> with a network, or set <code>DWARFBOOK_DATA</code> to a folder "
                "that holds the files, and then run the chapter again.</p></div>",
                missing=groups,
            )
            return None

    @cached_property
    def record(self) -> dict[str, Any]:
        """The parameters, seed, input hashes and versions of this run."""
        from analysis_lib.io.results import provenance

        return provenance({name: value for name, value in self.parameters.items() if name != "out"})

    def save(self, table: "Table", name: str) -> None:
        """Write a result table into `out`, with its record."""
        from analysis_lib.io.results import write_result

        path = self.out / name
        for parameter, value in self.parameters.items():
            if isinstance(value, Path) and path.exists() and path.samefile(value):
                raise FileExistsError(f"{path} is the input {parameter}, and would be replaced: choose another `out`")
        write_result(table, path, self.record)

    def show(self, table: "Table | Sequence[Mapping[str, Any]]", *, digits: int = 3) -> None:
        """Display a small table, with its units, and with `digits` decimals or, for small numbers, figures."""
        from astropy.table import Table

        def number(value: float) -> str:
            return f"{value:.{digits}f}" if value == 0 or abs(value) >= 10**-digits else f"{value:.1g}"

        table = Table(table)
        frame = table.to_pandas()
        frame.columns = [
            f"{column.name} ({column.unit})" if column.unit and "dex" not in str(column.unit) else column.name
            for column in table.itercols()
        ]
        markup = frame.to_html(index=False, border=0, na_rep="–", float_format=number, classes="table", justify="left")
        _show(f'<div class="result-table">{markup}</div>')


def start_chapter(namespace: dict[str, Any]) -> Chapter:
    """Check a chapter's parameters, give them their types in `namespace` (its `globals()`), and set the figure style.

    This reads the cells that the kernel has run, so it works alike under `dwarfbook`, papermill and JupyterLab.
    """
    from analysis_lib.plots.style import use_style

    history = namespace["In"]
    position = max(i for i, source in enumerate(history) if re.search(r"^seed: int\b", source, re.MULTILINE))
    parameters = declared(history[position])
    for source in history[position + 1 :]:
        if source.startswith("# Parameters\n"):  # the cell that papermill adds
            for node in ast.parse(source).body:
                if isinstance(node, ast.Assign):
                    require_known(ast.unparse(node.targets[0]), parameters)
    values = {name: parameter.check(namespace[name]) for name, parameter in parameters.items()}
    namespace.update(values)

    chapter = Chapter(values)
    transformers = namespace["get_ipython"]().input_transformers_cleanup
    transformers[:] = [chapter, *(other for other in transformers if not isinstance(other, Chapter))]
    use_style()
    warnings.filterwarnings("ignore", "IProgress not found")  # pooch looks for a progress widget that no chapter shows
    changed = [
        f"<code>{name} = {html.escape(value.name if isinstance(value, Path) else str(value))}</code>"
        for name, value in values.items()
        if name != "out" and value != parameters[name].default
    ]
    _show(f"<p>This run used the default parameters{', except ' if changed else ''}{', '.join(changed)}.</p>")
    return chapter
