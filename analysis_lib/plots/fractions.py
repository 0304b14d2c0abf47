"""Quenched fractions against stellar mass."""

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes

from analysis_lib.plots.style import MASS_LABEL


def centres(table: Table) -> np.ndarray:
    """The middle of each bin of log mass."""
    return np.asarray(table["log_mass_lo"] + table["log_mass_hi"]) / 2


def show_fraction(ax: Axes, table: Table, *, colour: str, label: str, shift: float = 0, marker: str = "o") -> None:
    """Points with their 68% intervals. A bin that is not `constrained` is hollow and pale, or else a cross below."""
    x, (f_q, low, high) = centres(table) + shift, (np.asarray(table[name]) for name in ("f_q", "f_q_lo", "f_q_hi"))
    firm = np.asarray(table["constrained"]) if "constrained" in table.colnames else np.isfinite(f_q)
    bars, style = np.abs([f_q - low, high - f_q]), {"fmt": marker, "color": colour, "ms": 6}
    ax.errorbar(x[firm], f_q[firm], bars[:, firm], label=label, **style)  # type: ignore[arg-type]
    ax.errorbar(x[~firm], f_q[~firm], bars[:, ~firm], mfc="white", alpha=0.4, lw=1, **style)  # type: ignore[arg-type]
    ax.plot(x[np.isnan(f_q)], np.full(np.isnan(f_q).sum(), -0.04), "x", color=colour, alpha=0.6, ms=5)
    ax.set(xlabel=MASS_LABEL, ylabel="Quenched fraction", ylim=(-0.08, 1.05))
