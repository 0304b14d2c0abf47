"""Put galaxies of known shape into real or simulated sky, and measure them again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter, maximum_filter

from analysis_lib.io import find_cutouts, read_listed
from analysis_lib.mocks.images import GalaxyModel, inject_galaxy, simulate_cutout
from analysis_lib.pipelines.cache import stage
from analysis_lib.pipelines.parallel import parallel_map
from analysis_lib.pipelines.recipe import Recipe
from analysis_lib.profiles import Cutout
from analysis_lib.profiles.galaxy import RADII
from analysis_lib.profiles.window import robust_sigma
from analysis_lib.shapes import project, random_views

POPULATIONS = {"Disc": (0.9, 0.1), "Spheroid": (0.9, 0.9), "Prolate": (0.1, 0.1)}  # B/A and C/A


def exponential_dwarfs(
    axis_ratios: ArrayLike, rng: np.random.Generator, *, mu_range: tuple[float, float] = (25.8, 28), **features: float
) -> list[GalaxyModel]:
    """A dwarf for each b/a, or each row of b/a at 1-4 r_eff, with an r_eff of 1.3 to 3 arcsec.

    Its mag/arcsec^2 at 4 r_eff is drawn from `mu_range`. `features` are further arguments of `GalaxyModel`.
    """
    models = []
    for axis_ratio in np.asarray(axis_ratios, float):
        model = GalaxyModel(20, rng.uniform(1.3, 3), axis_ratio, rng.uniform(0, 180), **features)  # type: ignore[arg-type]
        models.append(replace(model, magnitude=20 + rng.uniform(*mu_range) - float(model.surface_brightness_at(4))))
    return models


@cache
def blank_sky(folder: Path) -> list[tuple[Cutout, np.ndarray]]:
    """Each i-band frame in `folder`, with the (x, y) of its pixels that have no source within about 1.5 arcsec.

    They are also 12 arcsec from the frame's own galaxy and from its edges.
    """
    frames = []
    for row in find_cutouts(folder, band="i"):
        sky = read_listed(row)
        smooth, margin = gaussian_filter(np.where(sky.mask, 0, sky.image), 2), round(12 / sky.pixel_scale)
        busy = maximum_filter(sky.mask | (smooth > 5 * robust_sigma(smooth)), round(3 / sky.pixel_scale))
        spots = np.argwhere(~busy[margin:-margin, margin:-margin])[:, ::-1] + margin
        frames.append((sky, spots[np.hypot(*(spots - sky.centre).T) > margin]))
    return [frame for frame in frames if len(frame[1])]


def observe(model: GalaxyModel, rng: np.random.Generator, sky: Path | None, **survey: Any) -> Cutout:
    """The galaxy at a random blank spot in the frames of the folder `sky` or, with none, in a simulated `survey`."""
    if sky is None:
        return simulate_cutout(model, rng, **survey)
    frames = blank_sky(sky)
    frame, spots = frames[rng.integers(len(frames))]
    return inject_galaxy(model, frame, tuple(rng.choice(spots) + rng.uniform(-0.5, 0.5, 2)), rng)


def _recover(job: tuple[int, GalaxyModel], seed: int, methods: Sequence[str], **where: Any) -> list[dict]:
    cutout = observe(job[1], np.random.default_rng([seed, job[0]]), **where)
    return [Recipe(method).measure(cutout)[1] for method in methods]


@stage
def recover(
    models: list[GalaxyModel], *, seed: int, sky: Path | None = None, methods: Sequence[str] = ("ours",), **survey: Any
) -> dict[str, Table]:
    """Observe and measure each model. For each method, a row per galaxy with the truth beside it.

    `q`, `q_error`, `true_q` and `true_mu` have four values in each row, for 1 to 4 r_eff.
    """
    work = partial(_recover, seed=seed, methods=methods, sky=sky, **survey)
    rows = list(parallel_map(work, enumerate(models), n_items=len(models)))
    tables = {method: Recipe().table(row[k] for row in rows) for k, method in enumerate(methods)}
    for table in tables.values():
        table["q"] = np.column_stack([table[f"axis_ratio_{radius}re"] for radius in RADII])
        table["q_error"] = np.column_stack([table[f"axis_ratio_error_{radius}re"] for radius in RADII])
        table["true_q"] = [model.axis_ratio_at(RADII) for model in models]
        table["true_mu"] = [model.surface_brightness_at(RADII) for model in models]
        table["true_r_eff"] = [model.r_eff for model in models]
    return tables


def injected_populations(n: int, *, seed: int, sky: Path | None, depth: float) -> dict[str, dict[str, Table]]:
    """`n` galaxies of each of the paper's `POPULATIONS`, seen from random directions and recovered by both methods."""
    rng = np.random.default_rng([seed, 5])
    models = {
        name: exponential_dwarfs(project(b, c, *random_views(n, rng)), rng) for name, (b, c) in POPULATIONS.items()
    }
    return {name: recover(models[name], seed=seed, sky=sky, depth=depth, methods=("ours", "paper")) for name in models}
