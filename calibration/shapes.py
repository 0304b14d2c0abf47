"""Coverage of the shape posterior over random populations, and the trend with radius from pixels."""

import numpy as np

from analysis_lib.mocks.dwarfs import true_shapes
from analysis_lib.pipelines.dwarf_images import measured_survey, truth_of
from analysis_lib.pipelines.dwarf_sample import PAPER_SIZE, simulated_sample
from analysis_lib.pipelines.parallel import parallel_map
from analysis_lib.pipelines.recipe import Recipe
from analysis_lib.shapes import draw_axis_ratios, draw_shapes, infer_shapes
from calibration.report import Report

POPULATIONS = 300
SEED = 101


def _one_population(job: tuple[int, np.ndarray | None]) -> list[bool]:
    """Whether the run converged, and whether its intervals hold the true mean B/A and mean C/A."""
    seed, weights = job
    rng = np.random.default_rng([SEED, seed])
    parameters = rng.uniform([0.65, 0.2, 0.04, 0.04], [0.92, 0.6, 0.15, 0.15])
    n = round(np.exp(rng.uniform(np.log(700), np.log(10_000))))
    q = draw_axis_ratios(parameters, n, rng, errors=0.03)
    posterior = infer_shapes(q, errors=0.03, weights=None if weights is None else rng.choice(weights, n), seed=seed)
    truths = np.mean(draw_shapes(parameters, 200_000, rng), axis=1)
    intervals = np.percentile([posterior.mean_b, posterior.mean_c], [16, 84], axis=1)
    return [posterior.converged, *((intervals[0] <= truths) & (truths <= intervals[1]))]


def _from_pixels(report: Report, shape_trend: float) -> None:
    survey = {"seed": SEED, "n_dwarfs": PAPER_SIZE, "quick": False}
    (galaxies,) = measured_survey([Recipe()], **survey, shape_trend=shape_trend, depth=26.2)  # type: ignore[arg-type]
    galaxies = galaxies[galaxies["log_mass"] > 9]
    true_c = true_shapes(truth_of(galaxies, **survey), [[1], [4]], shape_trend)[1]  # type: ignore[arg-type]
    inner, outer = (
        infer_shapes(
            galaxies[f"axis_ratio_{r}re"], errors=galaxies[f"axis_ratio_error_{r}re"], weights=galaxies["weight"]
        ).mean_c
        for r in (1, 4)
    )
    truth = np.diff(np.average(true_c, axis=1, weights=galaxies["weight"]))[0]
    rise, error = outer.mean() - inner.mean(), np.hypot(inner.std(), outer.std())
    report.note(f"From pixels, true rise of mean C/A {truth:.3f}: recovered rise", rise)
    report.note("    its error", error)
    report.check("    recovered minus true, in errors", (rise - truth) / error, low=-2, high=2)


def main() -> None:
    report = Report(f"Shapes: {POPULATIONS} random populations")
    dwarfs = simulated_sample(seed=SEED)[1]
    for name, weights in [("Unweighted", None), ("1/Vmax weights", dwarfs["weight"][dwarfs["log_mass"] > 8.5].data)]:
        converged, b, c = np.mean(list(parallel_map(_one_population, [(k, weights) for k in range(POPULATIONS)])), 0)
        report.check(f"{name}: share of runs that converged", converged, low=1)
        report.check(f"{name}: coverage of mean B/A", b, low=0.6, high=0.76)
        report.check(f"{name}: coverage of mean C/A", c, low=0.6, high=0.76)
    for name, (b, c) in {"Disc": (0.9, 0.1), "Prolate": (0.1, 0.1)}.items():
        q = draw_axis_ratios((b, c, 0, 0), 5000, np.random.default_rng(SEED), errors=0.03)
        fit = infer_shapes(q, errors=0.03).summary()
        miss = max(abs(fit["mean_b"] - b), abs(fit["mean_c"] - c))
        report.check(f"{name} ({b}, {c}): larger miss of mean B/A and mean C/A", miss, high=0.02)
    _from_pixels(report, 0.2)
    _from_pixels(report, 0.0)
    report.close()


if __name__ == "__main__":
    main()
