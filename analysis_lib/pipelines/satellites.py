"""From the three samples to stacked satellites, by our method and by the paper's."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from astropy.coordinates import offset_by
from astropy.table import Table

from analysis_lib import quenching
from analysis_lib.mocks.galaxies import draw_from, schechter
from analysis_lib.mocks.groups import Field, add_groups
from analysis_lib.pipelines.cache import stage
from analysis_lib.pipelines.catalogues import Inputs, Survey, load_survey, simulated_field
from analysis_lib.quenching import Classifier, Stack


@stage
def _train(training: dict[str, np.ndarray], seed: int) -> dict[str, Classifier]:
    population = quenching.Population(Table(training))
    paper = quenching.train_classifier(training, features=quenching.colours_of(population.bands), seed=seed)
    return {"ours": quenching.train_balanced(population, seed=seed), "paper": paper}


def classifiers(training: Table, seed: int) -> dict[str, Classifier]:
    """Our classifier and the paper's, trained on all of a cleaned training set."""
    return _train({name: np.ascontiguousarray(training[name]) for name in training.colnames}, seed)


class Estimator(NamedTuple):
    """All that both methods learn from a survey before they look at its hosts."""

    background: quenching.Background
    paper_classifier: Classifier
    paper_mass: quenching.MagnitudeMass
    seed: int

    def stacks(self, photometry: Table, hosts: Table) -> dict[str, Stack]:
        """The counts around these hosts, by method."""
        sky = self.background
        recipe = (sky.footprint, self.paper_classifier, self.paper_mass)
        paper = quenching.paper_stack(
            photometry, hosts, *recipe, r_limit=sky.r_limit, mass_edges=sky.mass_edges, seed=self.seed
        )
        return {"ours": sky.subtract(photometry, hosts), "paper": paper}


def prepare(
    survey: Survey,
    *,
    seed: int = 0,
    mass_edges: Sequence[float] = quenching.MASS_EDGES,
    photometric_error: float = 0.05,
    model: Path | None = None,
    any_redshift: bool = False,
) -> Estimator:
    """Train, calibrate masses and measure the background at the hosts' redshifts, or at any from 0.02 to 0.1.

    `model` replaces our classifier. `photometric_error` is the catalogue's error in mag at r = 21.5.
    """
    networks = classifiers(survey.training, seed)
    ours = Classifier.load(model) if model else networks["ours"]
    noise = quenching.Noise(error=photometric_error)
    labeller = quenching.Labeller(quenching.Population(survey.training), ours, noise=noise, seed=seed)
    redshifts = np.append(survey.hosts["redshift"], np.geomspace(0.02, 0.1, 100 * any_redshift))
    options = {"r_limit": survey.r_limit, "mass_edges": mass_edges, "seed": seed}
    background = quenching.Background(survey.photometry, survey.footprint, labeller, redshifts, **options)  # type: ignore[arg-type]
    return Estimator(background, networks["paper"], quenching.MagnitudeMass(survey.training), seed)


@stage
def stacked_satellites(
    inputs: Inputs, mass_edges: Sequence[float], photometric_error: float, model: Path | None
) -> tuple[Estimator, dict[str, Stack]]:
    """The estimator of the survey that `inputs` describe, and its stacks."""
    survey = load_survey(inputs)
    estimator = prepare(
        survey,
        seed=inputs.seed,
        mass_edges=mass_edges,
        photometric_error=photometric_error,
        model=model,
        any_redshift=survey.truth is not None,
    )
    return estimator, estimator.stacks(survey.photometry, survey.hosts)


def realisations(
    field: Field, estimator: Estimator, rng: np.random.Generator, *, n: int, n_hosts: int, curve: str
) -> Iterator[tuple[dict[str, Stack], Table]]:
    """The stacks and the true members of `n` surveys that share a field, each with new hosts and satellites."""
    r_limit = estimator.background.r_limit
    sky = quenching.select_photometry(field.photometry, r_limit=r_limit)
    for _ in range(n):
        groups = add_groups(field._replace(photometry=field.photometry[:0]), rng, n_hosts=n_hosts, curve=curve)
        added = quenching.select_photometry(groups.photometry, r_limit=r_limit)
        photometry = Table({name: np.append(sky[name], added[name]) for name in sky.colnames}, copy=False)
        yield estimator.stacks(photometry, groups.hosts), groups.members


@stage
def flat_surveys(inputs: Inputs, n: int) -> list[dict[str, Table]]:
    """Both methods' quenched fractions in `n` simulated surveys whose true fraction is the same at every mass."""
    estimator, _ = stacked_satellites(inputs, quenching.MASS_EDGES, 0.05, None)
    field = simulated_field(inputs.seed, inputs.quick, estimator.background.r_limit)
    runs = realisations(
        field, estimator, np.random.default_rng([inputs.seed, 4]), n=n, n_hosts=inputs.n_hosts, curve="flat"
    )
    return [{method: quenching.quenched_fraction(stack) for method, stack in stacks.items()} for stacks, _ in runs]


def inject_satellites(
    background: quenching.Background, hosts: Table, rng: np.random.Generator, *, per_host: int, f_q: float
) -> Table:
    """Photometry of moved training galaxies, 15 to 400 kpc from `hosts`, less those that the footprint would hide.

    They follow a Schechter function, with `per_host` on average inside the `background`'s mass bins.
    """
    grid, (low, high) = np.arange(7, 11.5, 0.01), background.mass_edges[[0, -1]]
    density = schechter(grid, -1.2)
    n = round(per_host * len(hosts) * density.sum() / density[(grid >= low) & (grid < high)].sum())
    host, labeller = hosts[rng.integers(len(hosts), size=n)], background.labeller
    drawn = labeller.population.draw(
        draw_from(grid, density, n, rng), rng.random(n) < f_q, host["redshift"], rng, noise=labeller.noise
    )
    distance = rng.uniform(15, 400, n) * quenching.angular_edges([1], host["redshift"])[:, 0]
    ra, dec = offset_by(*np.radians([host["ra"], host["dec"], rng.uniform(0, 360, n), distance]))
    galaxies = Table({"ra": ra.deg, "dec": dec.deg} | {band: drawn[band] for band in labeller.population.bands})
    return galaxies[rng.random(n) < background.footprint.coverage(ra.deg, dec.deg)]
