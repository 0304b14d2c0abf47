"""Errors, bias and coverage of the quenched fraction over many simulated surveys, beside the paper's recipe.

Every run counts, whether or not its bins are constrained.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice

import numpy as np
from astropy.table import Table, vstack

from analysis_lib import quenching
from analysis_lib.mocks.galaxies import training_set
from analysis_lib.mocks.groups import (
    CURVES,
    Field,
    add_groups,
    simulate_field,
    true_fraction,
    true_satellites,
)
from analysis_lib.pipelines.catalogues import Inputs, Survey, clean
from analysis_lib.pipelines.parallel import parallel_map
from analysis_lib.pipelines.satellites import prepare
from analysis_lib.quenching.background import SURROUNDINGS
from analysis_lib.sky import SkyIndex
from calibration.report import Report
from calibration.second_survey import second_fraction, second_groups, second_sky
from calibration.truth import mean_chance

EDGES = np.array(quenching.MASS_EDGES)
SKIES = {"The book's survey": (7001, 7002, 7003), "The second survey": (7004, 7005, 7006)}  # a seed for each field
PER_CURVE, PER_MISTAKE, PER_PAPER = 32, 10, 4  # sets of hosts in each field
TRUE_ERROR = 0.042  # mag at r = 21.5, in both surveys
RMS_TARGETS = {7.5: 0.16, 8.0: 0.09, 8.5: 0.05}
HARD_CUTS = {  # the rms errors, from log M = 9 upwards, of counting only the hosts that are complete in each bin
    "The book's survey": (0.040, 0.046, 0.061, 0.085, 0.222),
    "The second survey": (0.030, 0.026, 0.028, 0.041, 0.163),
}
COLOUR_MISTAKES = {  # what is added to the g of satellites, and below which log mass
    "satellites 0.03 mag redder": (0.03, np.inf),
    "satellites 0.03 mag bluer": (-0.03, np.inf),
    "dwarfs alone 0.03 mag redder": (0.03, 9.0),
    "dwarfs alone 0.03 mag bluer": (-0.03, 9.0),
}
ERROR_MISTAKES = {"errors half those stated": 2 * TRUE_ERROR, "errors twice those stated": TRUE_ERROR / 2}
OTHER_GROUPS: dict[str, dict] = {
    "trends with radius and host mass": {"radius_trend": -0.3, "host_trend": 0.3},
    "300 hosts like the Milky Way": {"n_hosts": 300, "halo_range": (11.8, 12.3)},
}


class World:
    """A field and a training set of one of the two surveys, into which any number of groups can be put."""

    def __init__(self, name: str, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.field: Field | None = None
        if name == "The book's survey":
            field = simulate_field(self.rng)
            sky, training = field.photometry, training_set(240_000, self.rng)
            self.field = field._replace(photometry=sky[:0])
        else:
            sky, training = second_sky(self.rng)
        self.survey: Survey = clean(sky, self.groups("flat")[0], quenching.select_training(training), Inputs())
        self.index = SkyIndex(self.survey.photometry["ra"], self.survey.photometry["dec"], typical_radius=0.4)

    def groups(self, curve: str) -> tuple[Table, Table, np.ndarray]:
        """New hosts, their members in the catalogue, and the true quenched fraction."""
        if self.field is None:
            return *second_groups(self.rng, curve), second_fraction(curve, EDGES)
        _, hosts, members = add_groups(self.field, self.rng, curve=curve)
        return hosts, members[members["r"] < 21.5], true_fraction(curve, EDGES)

    def photometry(self, hosts: Table, members: Table, *, everywhere: bool = False) -> Table:
        """The catalogue. Unless it is wanted `everywhere`, only the part that our method reads is made."""
        sky = self.survey.photometry
        reach = quenching.angular_edges([SURROUNDINGS], hosts["redshift"])[:, 0]
        wanted = np.full(len(sky), everywhere)
        wanted[self.index.within(hosts["ra"], hosts["dec"], reach).row] = True
        rows = np.flatnonzero(wanted)
        members = members[self.survey.footprint.coverage(members["ra"], members["dec"]) > 0]
        columns = {
            name: np.append(sky[name].data.take(rows), members[name].astype(sky[name].dtype)) for name in sky.colnames
        }
        return Table(columns, copy=False)

    def surveys(self, n: int, curves: tuple[str, ...] = tuple(CURVES)) -> Iterator[tuple[Table, Table, np.ndarray]]:
        """`n` results of `groups`, for each of the `curves` in turn."""
        return map(self.groups, islice(cycle(curves), n))


def _scored(stack: quenching.Stack | quenching.PaperStack, truth: np.ndarray) -> Table:
    satellites = stack.satellites(15, 400)
    table = quenching.fraction_table(satellites.binned(EDGES))
    table["truth"] = truth
    table["upturn"] = quenching.upturn_probability(satellites)
    return table


def _other_groups(world: World, background: quenching.Background) -> Iterator[tuple[str, Table]]:
    """Runs on the kinds of group that only the book's survey can simulate."""
    assert world.field is not None
    for name, options in OTHER_GROUPS.items():
        for _ in range(PER_MISTAKE):
            _, hosts, members = add_groups(world.field, world.rng, **options)
            truth = mean_chance(true_satellites(members, 15, 400), EDGES)
            yield name, _scored(background.subtract(world.photometry(hosts, members), hosts), truth)


def one_field(name: str, seed: int) -> dict[str, list[Table]]:
    """The results of every run in one field, by the true curve or by what was wrong."""
    world, runs = World(name, seed), defaultdict(list)
    estimator_for = partial(prepare, world.survey, seed=seed, any_redshift=True)
    estimator = estimator_for()
    background = estimator.background
    for curve in CURVES:
        for k, (hosts, members, truth) in enumerate(world.surveys(PER_CURVE, (curve,))):
            photometry = world.photometry(hosts, members, everywhere=k < PER_PAPER)
            runs[curve].append(_scored(background.subtract(photometry, hosts), truth))
            if k < PER_PAPER:
                runs["paper"].append(_scored(estimator.paper_stack(photometry, hosts), truth))
    for mistake, (shift, below) in COLOUR_MISTAKES.items():
        for hosts, members, truth in world.surveys(PER_MISTAKE):
            members["g"] += shift * (members["log_mass"] < below)
            runs[mistake].append(_scored(background.subtract(world.photometry(hosts, members), hosts), truth))
    for hosts, members, truth in world.surveys(PER_MISTAKE):
        runs["no satellites"].append(_scored(background.subtract(world.photometry(hosts, members[:0]), hosts), truth))
    if world.field:
        for kind, run in _other_groups(world, background):
            runs[kind].append(run)
    for mistake, stated in ERROR_MISTAKES.items():
        background = estimator_for(photometric_error=stated).background
        for hosts, members, truth in world.surveys(PER_MISTAKE):
            runs[mistake].append(_scored(background.subtract(world.photometry(hosts, members), hosts), truth))
    return runs


def _between(runs: list[Table], low: float, high: float) -> Table:
    rows = vstack(runs)
    return rows[(rows["log_mass_lo"] >= low) & (rows["log_mass_hi"] <= high)]


def _misses(runs: list[Table], low: float) -> np.ndarray:
    """Each run's error in the bin from `low`. A run with no estimate is taken to say 0.5."""
    (k,) = np.flatnonzero(low == EDGES[:-1])
    return np.array([np.nan_to_num(run["f_q"][k], nan=0.5) - run["truth"][k] for run in runs])


def _coverage(runs: list[Table], low: float = 7.5, high: float = 11.5) -> float:
    rows = _between(runs, low, high)
    return np.mean((rows["f_q_lo"] <= rows["truth"]) & (rows["truth"] <= rows["f_q_hi"]))


def _worst_mean_error(runs: list[Table]) -> float:
    return max(abs(_misses(runs, low).mean()) for low in np.arange(8, 11, 0.5))


def score(report: Report, name: str, runs: dict[str, list[Table]]) -> None:
    """One survey's figures beside their targets."""
    print(f"\n{name}")
    pooled = [run for curve in CURVES for run in runs[curve]]
    for low, target in RMS_TARGETS.items():
        report.check(f"rms error from log M = {low:g}", np.sqrt(np.mean(_misses(pooled, low) ** 2)), high=target)
    for low, before in zip(np.arange(9, 11.5, 0.5), HARD_CUTS[name], strict=True):
        # Both figures come from samples, so one is worse only if it is larger by twice the error of their difference.
        limit = round(before * (1 + 2 * np.sqrt(0.5 / len(pooled) + 0.5 / 120)), 3)
        rms = np.sqrt(np.mean(_misses(pooled, low) ** 2))
        report.check(f"rms error from log M = {low:g} (with hard cuts, {before})", rms, high=limit)
    for curve in CURVES:
        report.check(f"{curve}: largest mean error from 10^8 to 10^11", _worst_mean_error(runs[curve]), high=0.04)
        report.check(f"{curve}: coverage of the 68% intervals", _coverage(runs[curve]), low=0.6, high=0.76)
    found = {curve: np.mean([run["upturn"][0] > 0.95 for run in runs[curve]]) for curve in CURVES}
    report.check("upturn: share of runs that find it at 95%", found["upturn"], low=0.667)
    report.check("flat: share of runs that find an upturn at 95%", found["flat"], high=0.1)
    for mistake in (*COLOUR_MISTAKES, *ERROR_MISTAKES):
        report.check(f"{mistake}: coverage", _coverage(runs[mistake]), low=0.55)
        report.note(f"{mistake}: coverage below 10^9", _coverage(runs[mistake], high=9))
    for kind in OTHER_GROUPS:
        if kind in runs:
            report.check(f"{kind}: coverage up to 10^11", _coverage(runs[kind], high=11), low=0.55)
    nothing = _between(runs["no satellites"], 8, 11)["signal_to_noise"]
    report.check("no satellites: mean excess, in errors", np.nanmean(nothing), low=-0.4, high=0.4)
    report.note("the paper's recipe: largest mean error from 10^8 to 10^11", _worst_mean_error(runs["paper"]))
    report.note("the paper's recipe: coverage", _coverage(runs["paper"]))


def main() -> None:
    report = Report("Quenched fraction: 110 hosts, r < 21.5")
    for name, seeds in SKIES.items():
        fields = list(parallel_map(partial(one_field, name), seeds))
        score(report, name, {key: [run for runs in fields for run in runs[key]] for key in fields[0]})
    report.close()


if __name__ == "__main__":
    main()
