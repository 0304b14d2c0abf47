"""Show each figure in a notebook as a PNG and, for the runner, as a PDF."""

from base64 import b64encode
from functools import partial
from io import BytesIO
from typing import Any

import matplotlib.pyplot as plt
from IPython.core.pylabtools import select_figure_formats
from matplotlib.figure import Figure
from matplotlib_inline.config import InlineBackend

PNG: dict[str, dict] = {"image/png": {"format": "png", "pil_kwargs": {"compress_level": 3}}}  # twice as fast as 6
PDF: dict[str, dict] = {"application/pdf": {"format": "pdf"}}


def _pictures(fig: Figure, wants_pdf: bool) -> dict[str, str]:
    """The figure in each format. It is laid out once for both, since that costs more than drawing."""
    if layout := fig.get_layout_engine():
        layout.execute(fig)
    pictures = {}
    with plt.rc_context({"figure.constrained_layout.use": False}):  # or saving would lay it out again
        fig.set_layout_engine(None)
        box = fig.get_tightbbox().padded(0.1)
        for mime_type, options in (PNG | PDF if wants_pdf else PNG).items():
            file = BytesIO()
            fig.savefig(file, bbox_inches=box, **options)
            pictures[mime_type] = b64encode(file.getvalue()).decode()
    fig.set_layout_engine(layout)
    return pictures


def show_figures_inline(shell: Any) -> None:
    """Make figures appear under their cells, whatever `MPLBACKEND` says."""
    shell.enable_matplotlib("inline")
    wants_pdf = "pdf" in InlineBackend.instance().figure_formats  # the runner starts its kernels so
    shell.display_formatter.mimebundle_formatter.for_type(Figure, partial(_pictures, wants_pdf=wants_pdf))
    # Each of these would otherwise draw every figure once more.
    select_figure_formats(shell, set())
    plt.uninstall_repl_displayhook()
