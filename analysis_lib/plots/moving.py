"""Hand a run's numbers to the moving figures that `book/_static/moving.js` draws on the website."""

import html
import json

import numpy as np
from IPython.display import HTML, display
from numpy.typing import ArrayLike


def show_forecast(r_limits: ArrayLike, log_mass: ArrayLike, errors: ArrayLike, *, n_hosts: int, f_q: ArrayLike) -> None:
    """Show how the error of the quenched fraction changes with a survey's depth and number of hosts.

    Parameters
    ----------
    r_limits, log_mass : array
        The depths in mag, and the centres of the mass bins in log Msun.
    errors : array, (depths, bins)
        The 1 sigma error of f_q with `n_hosts` hosts; infinite where a bin cannot be measured.
    f_q : float or array
        The quenched fraction that the forecast assumes in each bin.
    """
    forecast = {
        "depths": np.asarray(r_limits, float).tolist(),
        "masses": np.asarray(log_mass, float).tolist(),
        "errors": np.nan_to_num(np.asarray(errors, float), nan=1e9, posinf=1e9).round(4).tolist(),
        "fractions": np.broadcast_to(np.asarray(f_q, float), np.shape(log_mass)).round(3).tolist(),
        "hosts": int(n_hosts),
    }
    numbers = html.escape(json.dumps(forecast))
    text = "This figure moves on the book's website."
    display(HTML(f'<div class="moving" data-figure="forecast" data-numbers="{numbers}">{text}</div>'))
