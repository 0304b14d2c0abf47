"""From the three samples to stacked satellites, by our method and by the paper's."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from astropy.coordinates import offset_by
from astropy.table import Table

from analysis_lib import quenching
from analysis_lib.mocks.galaxies import LOG_KNEE, draw_from
from analysis_lib.pipelines.cache import stage
from analysis_lib.pipelines.catalogues import (
    Inputs,
    Survey,
    classifier,
    classifiers,
    load_model,
    load_survey,
    training_sample,
)
from analysis_lib.quenching import Background, Classifier, Labeller, PaperStack, Stack
from analysis_lib.quenching.bins import finer_radii
from analysis_lib.quenching.templates import colour_names
from analysis_lib.schechter import schechter

LARGE_OFFSET = 0.03  # mag
LEAST_ERROR = 0.02  # mag at r = 21.5; no factor could raise a stated error of zero
ATTEMPTS = 4  # at bringing the catalogue's colours and errors into line


class Estimator(NamedTuple):
    """All that both methods learn from a survey before they look at its hosts."""

    background: Background
    paper_classifier: Classifier
    paper_mass: quenching.MagnitudeMass
    seed: int

    def paper_stack(self, photometry: Table, hosts: Table) -> PaperStack:
        """The counts around these hosts by the paper's recipe."""
        sky = self.background
        recipe = (sky.footprint, self.paper_classifier, self.paper_mass)
        return quenching.paper_stack(
            photometry, hosts, *recipe, r_limit=sky.r_limit, mass_edges=sky.mass_edges, radii=sky.radii, seed=self.seed
        )

    def stacks(self, photometry: Table, hosts: Table) -> dict[str, Any]:
        """The counts around these hosts, by method."""
        return {"ours": self.background.subtract(photometry, hosts), "paper": self.paper_stack(photometry, hosts)}


def make_labeller(survey: Survey, seed: int, photometric_error: float, model: Path | None) -> Labeller:
    """Our classifier, or `model`, with what the training set and the catalogue's errors say of satellites."""
    network = load_model(model, survey) if model else classifier(survey.training, "ours", seed)
    population = quenching.Population(survey.training)
    noise = quenching.Noise.of(survey.photometry, population.bands, error=max(photometric_error, LEAST_ERROR))
    return Labeller(population, network, noise=noise, seed=seed)


def prepare(
    survey: Survey,
    *,
    seed: int = 0,
    mass_edges: Sequence[float] = quenching.MASS_EDGES,
    photometric_error: float = 0.05,
    model: Path | None = None,
    radius: float = 400.0,
    any_redshift: bool = False,
    labeller: Labeller | None = None,
) -> Estimator:
    """Train, and measure the background at the hosts' redshifts.

    Parameters
    ----------
    photometric_error : float
        The catalogue's error in mag at r = 21.5, for each band that has no column of errors. At least 0.02 is used.
    model : Path, optional
        Replaces our classifier.
    radius : float
        A radius in kpc at which to end a ring, besides the usual ones.
    any_redshift : bool
        Be ready for other hosts too, at any redshift from 0.02 to 0.1.
    labeller : Labeller, optional
        Replaces the one that `photometric_error` and `model` would give.
    """
    background = Background(
        survey.photometry,
        survey.footprint,
        labeller or make_labeller(survey, seed, photometric_error, model),
        np.append(survey.hosts["redshift"], np.geomspace(0.02, 0.1, 100 * any_redshift)),
        r_limit=survey.r_limit,
        mass_edges=mass_edges,
        radii=[*quenching.RADII, radius],
        avoid=survey.hosts,
        seed=seed,
    )
    paper_classifier = classifier(survey.training, "paper", seed)
    return Estimator(background, paper_classifier, quenching.MagnitudeMass(survey.training), seed)


def _recalibrate(stack: Stack) -> bool:
    """If the satellites show the colours or the errors to be far off, mend the stack's labeller, and say so."""
    labeller = stack.labeller
    fitted = stack.satellites(stack.radii[0], 400).allowances
    bands = labeller.population.bands
    offsets, doubts = np.transpose([fitted[colour] for colour in colour_names(bands)])
    change, doubt = fitted["errors"]
    far_in_colour = np.any(abs(offsets) > np.maximum(LARGE_OFFSET, 3 * doubts))
    far_in_errors = abs(change) > max(0.75, 3 * doubt)
    if far_in_colour:
        from_bluest = -np.cumsum([0, *offsets])
        for band, offset in zip(bands, from_bluest - from_bluest[bands.index("r")], strict=True):
            labeller.offsets[band] += offset
    elif far_in_errors:
        labeller.noise = replace(labeller.noise, scale=labeller.noise.scale * max(1 + change, 0.4))
    return bool(far_in_colour or far_in_errors)


def measure(survey: Survey, **options: Any) -> tuple[Estimator, dict[str, Any]]:
    """Prepare the estimator with the `options` of `prepare`, and stack the survey's hosts by both methods.

    Small differences from the training set's colours, or from the stated errors, are fitted with the satellites. If the
    fit finds large ones, they are taken out and the survey is counted again.
    """
    for attempt in range(1, ATTEMPTS + 1):
        estimator = prepare(survey, **options)
        stack = estimator.background.subtract(survey.photometry, survey.hosts)
        if attempt == ATTEMPTS or not _recalibrate(stack):
            break
        options["labeller"] = stack.labeller
    return estimator, {"ours": stack, "paper": estimator.paper_stack(survey.photometry, survey.hosts)}


@stage
def _stacked_satellites(inputs: Inputs, **options: Any) -> tuple[Estimator, dict[str, Any]]:
    with ThreadPoolExecutor(1) as background:
        if inputs.photometry and inputs.training:  # the networks are cached, so train them while a large survey is read
            background.submit(classifiers, training_sample(inputs), inputs.seed)
        survey = load_survey(inputs)
    return measure(survey, seed=inputs.seed, **options)


def stacked_satellites(
    inputs: Inputs, mass_edges: Sequence[float], photometric_error: float, model: Path | None, radius: float = 400.0
) -> tuple[Estimator, dict[str, Any]]:
    """The estimator of the survey that `inputs` describe, and its stacks."""
    if radius in finer_radii(quenching.RADII):
        radius = 400.0  # a ring ends there in any case, so one cached result serves
    return _stacked_satellites(
        inputs, mass_edges=mass_edges, photometric_error=photometric_error, model=model, radius=radius
    )


def doubts(stack: Stack) -> list[str]:
    """Sentences on what the stack shows to be amiss with its survey."""
    found = []
    labeller = stack.labeller
    satellites = stack.satellites(stack.radii[0], 400)
    fitted = satellites.allowances
    if satellites.misfit > 2 or not satellites.matched:
        found.append(
            "The satellites' colours are spread in a way that the training set does not explain, so the intervals have "
            "been widened and may still be too short. Train on galaxies with the same kind of photometry."
        )
    for colour in colour_names(labeller.population.bands):
        blue, red = colour.split("-")
        offset, doubt = fitted[colour]
        offset += labeller.offsets[blue] - labeller.offsets[red]
        if abs(offset) > max(0.02, 3 * doubt):
            found.append(
                f"The satellites' {blue} − {red} differs from the training set's by {offset:+.2f} mag. Our method "
                "takes this off, and the paper's does not. Check that both files have the same kind of magnitudes."
            )
    change, doubt = labeller.noise.scale * np.array(fitted["errors"])
    factor = labeller.noise.scale + change
    if abs(factor - 1) > max(0.5, 3 * doubt):
        found.append(f"The satellites' colours scatter as if the errors were {abs(factor):.1f} times those stated.")
    if (missing := np.sum(~stack.has_central)) > len(stack.has_central) / 5:
        found.append(
            f"No central galaxy was found for {missing} of the {len(stack.has_central)} hosts. That is right if theirs "
            "are saturated or were taken out. If not, they are counted among the heaviest satellites."
        )
    return found


def inject_satellites(
    background: Background,
    hosts: Table,
    rng: np.random.Generator,
    *,
    per_host: int,
    f_q: float,
    like: Table | None = None,
) -> Table:
    """Photometry of satellites 15 to 400 kpc from `hosts`, less those that the survey would miss.

    There are `per_host` on average inside the `background`'s mass bins, and each is quenched with probability `f_q`.
    They are moved training galaxies that follow a Schechter function, unless `like` is given.

    Parameters
    ----------
    like : Table, optional
        Real galaxies, with the bands, `redshift`, `log_mass` and `log_ssfr`. Each satellite is then the one of its
        class that is about nearest in mass, moved to the host's redshift and given the catalogue's errors.
    """
    population, noise = background.labeller.population, background.labeller.noise
    grid = np.arange(7, 11.5, 0.01)
    density = schechter(grid, log_knee=LOG_KNEE, slope=-1.2)
    wanted = (grid >= background.mass_edges[0]) & (grid < background.mass_edges[-1])
    n = round(per_host * len(hosts) * density.sum() / density[wanted].sum())
    host = hosts[rng.integers(len(hosts), size=n)]
    log_mass = draw_from(grid, density, n, rng)
    quenched = rng.random(n) < f_q
    if like is None:
        drawn = population.draw(log_mass, quenched, host["redshift"], rng, noise=noise)
    else:
        drawn = noise.added(_resembling(like, log_mass, quenched, host["redshift"].data, population, rng), rng)
    distance = rng.uniform(15, 400, n) * quenching.angular_edges([1], host["redshift"])[:, 0]
    ra, dec = offset_by(*np.radians([host["ra"], host["dec"], rng.uniform(0, 360, n), distance]))
    galaxies = Table({"ra": ra.deg, "dec": dec.deg} | {band: drawn[band] for band in population.bands})
    observed = rng.random(n) < background.footprint.coverage(ra.deg, dec.deg)
    return galaxies[observed & (galaxies["r"] < background.r_limit)]


def _resembling(
    real: Table,
    log_mass: np.ndarray,
    quenched: np.ndarray,
    redshift: np.ndarray,
    population: quenching.Population,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """The magnitudes of `real` galaxies of these classes, scaled from a nearby mass and moved to `redshift`."""
    rows = np.zeros(len(log_mass), int)
    for kind in np.unique(quenched):
        of_class = np.flatnonzero(quenching.is_quenched(real) == kind)
        if not of_class.size:
            raise ValueError("the real galaxies are all of one class, so they cannot make satellites of both")
        of_class = of_class[np.argsort(real["log_mass"][of_class])]
        near = log_mass[quenched == kind] + rng.normal(0, 0.1, np.sum(quenched == kind))
        rank = np.searchsorted(real["log_mass"][of_class], near) + rng.integers(-2, 2, len(near))
        rows[quenched == kind] = of_class[rank.clip(0, len(of_class) - 1)]
    scaling = -2.5 * (log_mass - np.asarray(real["log_mass"])[rows])
    return {band: magnitudes + scaling for band, magnitudes in population.moved(real[rows], redshift).items()}
