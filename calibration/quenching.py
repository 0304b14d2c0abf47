"""Bias and coverage of the quenched fraction over many simulated surveys, beside the paper's recipe."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from astropy.table import Table

from analysis_lib import quenching
from analysis_lib.mocks.groups import CURVES, true_fraction
from analysis_lib.pipelines.catalogues import Inputs, clean, load_survey, simulated_field
from analysis_lib.pipelines.parallel import parallel_map
from analysis_lib.pipelines.satellites import prepare, realisations
from calibration.report import Report
from calibration.second_survey import second_survey

EDGES = np.array(quenching.MASS_EDGES)
SEEDS, PER_SEED = range(101, 113), 10  # each seed has its own background, training set and classifier
Run = dict[str, Table]


def _fractions(stacks: dict[str, quenching.Stack], truth: np.ndarray) -> Run:
    tables = {method: quenching.quenched_fraction(stack) for method, stack in stacks.items()}
    for table in tables.values():
        table["truth"] = truth
    return tables


def _first_survey(seed: int) -> dict[str, list]:
    survey, field, rng = load_survey(Inputs(seed)), simulated_field(seed, False, 21.5), np.random.default_rng(seed)
    estimator = prepare(survey, seed=seed, any_redshift=True)
    results: dict[str, list] = {name: [] for name in [*CURVES, "300 hosts", "counts", "random"]}
    for curve in CURVES:
        for stacks, members in realisations(field, estimator, rng, n=PER_SEED, n_hosts=110, curve=curve):
            results[curve].append(_fractions(stacks, true_fraction(curve, EDGES)))
            inside = (members["kind"] == "satellite") & (members["distance"] > 15) & (members["distance"] < 400)
            counts = quenching.mass_function(stacks["ours"])
            counts["truth"] = np.histogram(members["log_mass"][inside], EDGES)[0] / 110
            results["counts"].append(counts)
    for stacks, _ in realisations(field, estimator, rng, n=2, n_hosts=300, curve="upturn"):
        results["300 hosts"].append(quenching.quenched_fraction(stacks["ours"])["constrained"][3:8].sum())
    centres = survey.hosts.copy()
    for _ in range(PER_SEED):
        centres["ra"], centres["dec"] = survey.footprint.random_points(len(centres), rng)
        counts = quenching.mass_function(estimator.background.subtract(survey.photometry, centres))
        results["random"].append((counts["cumulative"] / counts["cumulative_error"])[4])
    return results


def _second_survey(curve: str, n: int) -> list[Run]:
    def surveys() -> Iterator[tuple]:
        for seed in range(n):
            photometry, hosts, training, truth = second_survey(1000 * len(curve) + seed, curve=curve, n_hosts=110)
            yield clean(photometry, hosts, quenching.select_training(training), Inputs()), truth

    runs, estimator = [], None
    for survey, truth in surveys():
        estimator = estimator or prepare(survey, any_redshift=True)
        stacks = estimator.stacks(survey.photometry, survey.hosts)
        runs.append(_fractions(stacks, np.array(list(map(truth, EDGES[:-1], EDGES[1:])))))
    return runs


def _score(report: Report, name: str, runs: list[Run]) -> None:
    """A bin's mean error is taken over the runs in which it is constrained, if that is at least a quarter of them."""
    for method in ("ours", "paper"):
        f_q, low, high, truth, used = (
            np.array([run[method][column] for run in runs])
            for column in ("f_q", "f_q_lo", "f_q_hi", "truth", "constrained")
        )
        often = used.mean(axis=0) >= 0.25
        bias = np.where(used, f_q - truth, 0).sum(axis=0)[often] / used.sum(axis=0)[often]
        print(
            f"{name}, {method}: mean error from",
            *(f"{m:g}: {b:+.3f}" for m, b in zip(EDGES[:-1][often], bias, strict=True)),
        )
        worst, covered = np.abs(bias).max(), ((low <= truth) & (truth <= high))[used].mean()
        if method == "ours":
            report.check(f"{name}: largest mean error of a constrained bin", worst, high=0.05)
            report.check(f"{name}: coverage of the 68% intervals", covered, low=0.6, high=0.76)
        else:
            report.note(f"{name}, the paper's recipe: largest mean error", worst)
            report.note(f"{name}, the paper's recipe: coverage", covered)


def main() -> None:
    report = Report(f"Quenched fraction: {len(SEEDS) * PER_SEED} realisations of each curve, 110 hosts")
    parts = list(parallel_map(_first_survey, SEEDS))
    results = {name: [item for part in parts for item in part[name]] for name in parts[0]}
    for curve in CURVES:
        _score(report, curve, results[curve])
    report.check("300 hosts: fewest constrained bins from 10^8.5 to 10^11", min(results["300 hosts"]), low=4)
    n, error, truth = (np.array([run[name][3:8] for run in results["counts"]]) for name in ("n", "n_error", "truth"))
    report.note("Mass function, 10^8.5 to 10^11: recovered over true", n.sum() / truth.sum())
    report.check(
        "Mass function: share of bins within their error of the truth", np.mean(abs(n - truth) < error), low=0.6
    )
    report.check("Random centres: mean excess above 10^9, in errors", np.mean(results["random"]), low=-0.4, high=0.4)
    for curve, runs in zip(CURVES, parallel_map(partial(_second_survey, n=100), CURVES), strict=True):
        _score(report, f"Second survey, {curve}", runs)
    report.close()


if __name__ == "__main__":
    main()
