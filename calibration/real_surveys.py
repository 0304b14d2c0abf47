"""The quenched fraction when a simulated survey is given the faults that real ones have."""

from collections.abc import Callable

import numpy as np
from astropy.table import Table, vstack

from analysis_lib import quenching
from analysis_lib.mocks.groups import add_groups, true_satellites
from analysis_lib.pipelines.catalogues import Inputs, clean, simulated_field, training_sample
from analysis_lib.pipelines.parallel import parallel_map
from analysis_lib.pipelines.satellites import measure
from analysis_lib.sky import SkyIndex
from calibration.report import Report
from calibration.truth import mean_chance

SEEDS = range(201, 205)
EDGES = [8.5, 9.0, 9.5, 10.0, 10.5, 11.0]
Fault = Callable[[Table, Table, np.random.Generator], tuple[Table, Table]]


def _east(photometry: Table) -> np.ndarray:
    return (np.asarray(photometry["ra"]) + 180) % 360 - 180


def _cones(photometry: Table, hosts: Table, rng: np.random.Generator) -> tuple[Table, Table]:
    """One query for each host, so that galaxies in two cones are listed twice."""
    radius = quenching.angular_edges([1200], hosts["redshift"])[:, 0]
    return photometry[
        SkyIndex(photometry["ra"], photometry["dec"]).within(hosts["ra"], hosts["dec"], radius).row
    ], hosts


def _shallow_part(photometry: Table, hosts: Table, rng: np.random.Generator) -> tuple[Table, Table]:
    return photometry[(_east(photometry) > -9) | (photometry["r"] < 20.5)], hosts


def _fading_tiles(photometry: Table, hosts: Table, rng: np.random.Generator) -> tuple[Table, Table]:
    """Every two degrees of RA has its own depth, around which galaxies fade out."""
    depth = rng.uniform(20.8, 21.8, 180)[(_east(photometry) // 2).astype(int)]
    return photometry[photometry["r"] + rng.logistic(0, 0.1, len(photometry)) < depth], hosts


def _repeats(photometry: Table, hosts: Table, rng: np.random.Generator) -> tuple[Table, Table]:
    return vstack([photometry, photometry[_east(photometry) > 0]]), vstack([hosts, hosts])


FAULTS: dict[str, Fault] = {
    "No fault": lambda photometry, hosts, rng: (photometry, hosts),
    "Cones of 1.2 Mpc": _cones,
    "A fifth is a magnitude shallower": _shallow_part,
    "Tiles that fade at 20.8 to 21.8": _fading_tiles,
    "Repeated rows and hosts": _repeats,
}


def _one_survey(seed: int) -> list[np.ndarray]:
    """For each fault: each bin's miss and the half width of its interval."""
    rng, inputs = np.random.default_rng(seed), Inputs(quick=True)
    groups = add_groups(simulated_field(seed, True, 21.5), rng)
    truth = mean_chance(true_satellites(groups.members, 15, 400), EDGES)
    training, results = training_sample(inputs), []
    for fault in FAULTS.values():
        survey = clean(*fault(groups.photometry, groups.hosts, rng), training, inputs)
        table = quenching.quenched_fraction(measure(survey)[1]["ours"], mass_edges=EDGES)
        results.append(np.array([table["f_q"] - truth, (table["f_q_hi"] - table["f_q_lo"]) / 2]))
    return results


def main() -> None:
    report = Report(f"Real surveys: {len(SEEDS)} simulated ones with each fault, from 10^8.5 to 10^11")
    results = np.array(list(parallel_map(_one_survey, SEEDS)))
    for k, name in enumerate(FAULTS):
        miss, error = results[:, k, 0], results[:, k, 1]
        report.check(f"{name}: mean error", miss.mean(), low=-0.04, high=0.04)
        report.check(f"{name}: rms error over the stated one", np.sqrt(np.mean((miss / error) ** 2)), high=1.5)
        report.note(f"{name}: mean stated error", error.mean())
    report.close()


if __name__ == "__main__":
    main()
