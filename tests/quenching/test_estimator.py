"""The quenched fraction on known truth: a simulated survey, awkward forms of it, and a real background."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table, vstack

from analysis_lib import quenching
from analysis_lib.io import read_catalog, read_footprint
from analysis_lib.mocks.groups import true_satellites
from analysis_lib.pipelines import satellites
from analysis_lib.pipelines.catalogues import Inputs, classifiers, clean, load_survey, simulated_field
from analysis_lib.pipelines.forecast import forecast_errors
from analysis_lib.pipelines.satellites import doubts, inject_satellites, measure, prepare, stacked_satellites
from analysis_lib.quenching.apertures import points_in_annuli
from analysis_lib.quenching.fraction import fraction_posterior
from analysis_lib.sky import SkyIndex
from calibration.truth import mean_chance

INPUTS = Inputs(quick=True, n_hosts=200, radius_trend=-0.3, host_trend=0.4)
EDGES = np.array(quenching.MASS_EDGES)


def half_width(table):
    return np.array(table["f_q_hi"] - table["f_q_lo"]) / 2


def assert_recovered(stack, f_q=0.7, bins=slice(2, 7)):
    table = quenching.quenched_fraction(stack)[bins]
    assert table["constrained"].all()
    assert np.all(abs(table["f_q"] - f_q) < 3.5 * half_width(table))
    assert np.average(table["f_q"], weights=half_width(table) ** -2) == pytest.approx(f_q, abs=0.04)


@pytest.fixture(scope="module")
def survey():
    return load_survey(INPUTS)


@pytest.fixture(scope="module")
def stacked():
    return stacked_satellites(INPUTS, quenching.MASS_EDGES, 0.05, None, 250)


@pytest.fixture(scope="module")
def near(survey, stacked):
    """Forty hosts at one redshift, which are quick to analyse. Seven in ten of their satellites are quenched."""
    rng = np.random.default_rng(0)
    ra = np.arange(-14, 18, 0.8) % 360
    hosts = Table({"ra": ra, "dec": np.resize([-0.5, 0.5], 40), "redshift": [0.05] * 40, "log_halo_mass": [13.3] * 40})
    sky = quenching.even_sample(simulated_field(0, True, 21.5).photometry)[0]
    sky = sky[survey.footprint.coverage(sky["ra"], sky["dec"]) > 0]
    added = inject_satellites(stacked[0].background, hosts, rng, per_host=120, f_q=0.7)
    return survey._replace(photometry=vstack([sky, added]), hosts=hosts)


def test_the_quenched_fraction_and_mass_function_are_recovered_down_to_dwarfs(survey, stacked):
    for radius in (250, 400):
        real = true_satellites(survey.truth, 15, radius)
        table = quenching.quenched_fraction(stacked[1]["ours"], radius=radius)
        assert table["constrained"][2:8].all() and not table["constrained"][0]
        assert np.all(half_width(table)[1:4] < [0.16, 0.09, 0.05])
        assert np.all((abs(table["f_q"] - mean_chance(real, EDGES)) < 3.5 * half_width(table))[1:8])
        counts = quenching.mass_function(stacked[1]["ours"], radius=radius)
        true_counts = np.histogram(real["log_mass"], EDGES)[0] / len(survey.hosts)
        assert np.all((abs(counts["n"] - true_counts) < 3.5 * counts["n_error"])[1:8])
    assert not doubts(stacked[1]["ours"])
    with pytest.raises(ValueError, match="not a range between the radii"):
        quenching.quenched_fraction(stacked[1]["ours"], radius=333)


def test_trends_with_radius_and_host_mass_are_recovered(survey, stacked):
    stack, wide = stacked[1]["ours"], [8.5, 10.5]
    heavy = survey.truth["log_halo_mass"] > 13.4
    parts = [
        (stack, survey.truth, 15, 100),
        (stack, survey.truth, 300, 600),
        (stack.of_hosts(survey.hosts["log_halo_mass"] > 13.4), survey.truth[heavy], 15, 400),
        (stack.of_hosts(survey.hosts["log_halo_mass"] <= 13.4), survey.truth[~heavy], 15, 400),
    ]
    found = []
    for part, members, inner, outer in parts:
        table = quenching.quenched_fraction(part, inner=inner, radius=outer, mass_edges=wide)
        assert abs(table["f_q"] - mean_chance(true_satellites(members, inner, outer), wide)) < 3.5 * half_width(table)
        found.append(table["f_q"][0])
    assert found[0] > found[1] + 0.1 and found[2] > found[3] + 0.08


def test_cones_around_the_hosts_serve_if_they_are_wide_enough(near):
    index = SkyIndex(near.photometry["ra"], near.photometry["dec"])

    def cones(kpc):
        radius = quenching.angular_edges([kpc], near.hosts["redshift"])[:, 0]
        rows = np.unique(index.within(near.hosts["ra"], near.hosts["dec"], radius).row)
        return clean(near.photometry[rows], near.hosts, near.training, INPUTS)

    stack = measure(cones(1000))[1]["ours"]
    assert_recovered(stack)
    whole = measure(near)[1]["ours"]
    n_cones, n_whole = (quenching.mass_function(each)["cumulative"][3] for each in (stack, whole))
    assert n_cones == pytest.approx(n_whole, rel=0.08)
    with pytest.raises(ValueError, match="give wider cones"):
        measure(cones(550))


def test_overlapping_hosts_do_not_shrink_the_errors(near, stacked):
    background = quenching.Background(near.photometry, near.footprint, stacked[1]["ours"].labeller, [0.05])
    beside = near.hosts.copy()
    beside["dec"] += 0.02
    once, twice, overlapping = (
        quenching.quenched_fraction(background.subtract(near.photometry, hosts))[2:7]
        for hosts in (near.hosts, vstack([near.hosts] * 2), vstack([near.hosts, beside]))
    )
    assert np.allclose(twice["f_q"], once["f_q"], atol=0.003) and list(twice["n_hosts"]) == list(once["n_hosts"])
    assert np.allclose(half_width(twice), half_width(once), rtol=0.03)
    assert np.allclose(half_width(overlapping), half_width(once), rtol=0.15)


def test_a_colour_offset_is_measured_taken_off_and_reported(near):
    redder = near.photometry.copy()
    redder["g"] += 0.12
    stack = measure(near._replace(photometry=redder))[1]["ours"]
    assert_recovered(stack)
    assert "g − r differs from the training set's by +0.12" in doubts(stack)[0]


def test_sums_that_no_satellites_could_give_are_not_called_constrained(stacked):
    stack = stacked[1]["ours"]
    equations, worth = stack.equations(15, 400)
    spoilt = equations.sums * np.random.default_rng(0).uniform(0, 2, len(equations.sums))
    good, bad = stack.solve(equations, worth), stack.solve(equations._replace(sums=spoilt), worth)
    assert good.matched and good.misfit < 2 < bad.misfit
    assert set(quenching.fraction_table(bad)["status"]) == {"the colours do not match the training set's"}


def test_the_errors_of_each_galaxy_are_used_and_wrong_ones_are_noticed(near):
    rng, noisy = np.random.default_rng(1), near.photometry.copy()
    usual = quenching.Noise()(noisy["r"].data)
    extra = usual * rng.choice([1.5, 3.5], len(noisy))
    for band in "gri":
        noisy[band] += rng.normal(0, extra)
    (doubt,) = [each for each in doubts(measure(near._replace(photometry=noisy))[1]["ours"]) if "scatter" in each]
    assert 2.2 < float(doubt.split()[-4]) < 3.4
    for band in "gri":
        noisy[f"{band}_error"] = np.hypot(usual, extra)
    stack = measure(near._replace(photometry=noisy))[1]["ours"]
    assert abs(stack.satellites(15, 400).allowances["errors"][0]) < 0.2 and stack.labeller.noise.scale == 1
    assert_recovered(stack, bins=slice(3, 7))


def test_other_bands_and_a_released_model_serve(near, monkeypatch):
    released = quenching.Classifier.load(Path(__file__).with_name("released_classifier.keras"))
    renamed = replace(released, features=tuple(name.replace("-i", "-z") for name in released.features))
    monkeypatch.setattr(satellites, "classifiers", lambda *_: {"ours": renamed, "paper": None})
    photometry, training = near.photometry.copy(), near.training.copy()
    photometry.rename_column("i", "z")
    training.rename_column("i", "z")
    background = prepare(near._replace(photometry=photometry, training=training)).background
    assert_recovered(background.subtract(photometry, near.hosts))


def test_masses_beyond_the_training_set_or_the_survey_are_reported(near, stacked):
    population = quenching.Population(near.training[near.training["log_mass"] > 9.5])
    labeller = quenching.Labeller(population, stacked[0].background.labeller.classifier)
    table = quenching.quenched_fraction(prepare(near, labeller=labeller).background.subtract(*near[:2]))
    assert set(table["status"][:5]) == {"the training set does not reach this mass"}
    assert not table["constrained"][:5].any()
    assert table["n_hosts"][0] == 0 and np.isnan(table["f_q"][0])


def test_intervals_cover_for_gaussian_noise_and_nothing_jumps_with_the_signal():
    rng, covariance = np.random.default_rng(0), np.array([[100.0, -60.0], [-60.0, 400.0]])
    median, low, high = np.transpose(
        [fraction_posterior(numbers, covariance) for numbers in rng.multivariate_normal([120, 80], covariance, 1000)]
    )
    assert np.mean((low < 0.4) & (high > 0.4)) == pytest.approx(0.68, abs=0.04)
    assert median.mean() == pytest.approx(0.4, abs=0.015)
    growing = [fraction_posterior(np.array([0.6, 0.4]) * total, covariance)[0] for total in range(120)]
    assert np.abs(np.diff(growing)).max() < 0.01


@pytest.mark.parametrize(
    ("slope", "error", "low", "high"),
    [(0.2, 20, 0.99, 1), (-0.1, 20, 0, 0.05), (0, 20, 0.4, 0.6), (0.2, 1e5, 0.49, 0.51)],
)
def test_the_probability_of_an_upturn(slope, error, low, high):
    f = 0.4 + slope * np.maximum(9 - (EDGES[:-1] + 0.25), 0)
    numbers = 500 * np.column_stack([1 - f, f]).ravel()
    counted = quenching.Satellites(EDGES, numbers, error**2 * np.eye(18), 9, np.ones(9, int), np.ones((9, 2)))
    assert low <= quenching.upturn_probability(counted) <= high + 1e-9
    assert np.isnan(quenching.upturn_probability(counted.binned([9, 9.5, 10])))


def test_a_fraction_near_zero_is_not_taken_for_an_upturn():
    errors = np.repeat(np.geomspace(200, 5, 9), 2)
    counted = quenching.Satellites(EDGES, np.tile([500, 0], 9), np.diag(errors**2), 9, np.ones(9, int), np.ones((9, 2)))
    assert quenching.upturn_probability(counted) == pytest.approx(0.5, abs=0.1)


def test_the_papers_stack_counts_planted_galaxies(survey):
    """Around a host at z = 0.05 in an empty sky: 30 red galaxies at 150 kpc, 10 blue at 350, and 7 too far out."""
    hosts = Table({"ra": [0.0, 5.0], "dec": [0.0, 1.2], "redshift": [0.05, 0.05]})
    edges = quenching.angular_edges([149, 151, 349, 351, 499, 501], hosts["redshift"][:1])
    ra, dec = (angle[0] for angle in points_in_annuli(hosts["ra"][:1], hosts["dec"][:1], edges, 30))
    ra, dec = (np.concatenate([angle[0], angle[2, :10], angle[4, :7]]) for angle in (ra, dec))
    assert np.allclose(SkyCoord(ra[:30], dec[:30], unit="deg").separation(SkyCoord(0, 0, unit="deg")).deg, 0.0426, 0.01)
    g_r = np.repeat([0.92, 0.35, 0.92], [30, 10, 7])
    planted = Table({"ra": ra, "dec": dec, "g": 17 + g_r, "r": [17.0] * 47, "i": 17 - 0.45 * g_r})
    mass = quenching.MagnitudeMass(survey.training)
    strip = quenching.Footprint.from_points(*np.random.default_rng(0).uniform([-10, -1.25], [10, 1.25], (50_000, 2)).T)
    stack = quenching.paper_stack(planted, hosts, strip, classifiers(survey.training, 0)["paper"], mass)
    assert stack.hosts.tolist() == [0]  # the other is within half a degree of the edge
    k = np.digitize(mass(17.25, 0.05), EDGES) - 1  # the middle of their bin of magnitude
    assert stack.counts[0, :, k].tolist() == [[0, 0], [0, 0], [0, 30], [0, 0], [10, 0], [0, 7], [0, 0], [0, 0]]
    assert stack.counts.sum() == 47
    row = quenching.quenched_fraction(stack)[k]
    assert row["f_q"] == pytest.approx(0.75, abs=0.01)
    assert row["f_q_hi"] - row["f_q"] == pytest.approx(np.sqrt(0.75 * 0.25 / 40), abs=0.003)


def test_the_papers_stack_finds_nothing_at_random_places(survey, stacked):
    rng = np.random.default_rng(0)
    nowhere = Table(survey.footprint.random_points(1000, rng), names=["ra", "dec"])
    nowhere["redshift"] = rng.uniform(0.02, 0.1, 1000)
    stack = stacked[0].paper_stack(survey.photometry, nowhere)
    assert stack.counts.sum() == pytest.approx(stack.background.sum(), rel=0.06)


def test_the_forecast_matches_the_estimator_and_improves_with_depth(stacked):
    errors = forecast_errors(INPUTS, [21.5, 23.5], quenching.MASS_EDGES, 0.05, None, 400)
    assert np.allclose(errors[0, 2:7], half_width(quenching.quenched_fraction(stacked[1]["ours"]))[2:7], rtol=0.3)
    assert np.all(errors[1] <= errors[0]) and errors[1, 1] < errors[0, 1] / 2


def test_a_real_background_has_no_excess_and_gives_back_injected_satellites(data):
    folder, rng = data / "catalogs/photometry/redmapper_dr8", np.random.default_rng(0)
    files = sorted(folder.glob("*_0*.fit"))
    field = vstack([Table(read_catalog(file)["ra", "dec", "g", "r", "i"], meta={}) for file in files])
    mask = read_footprint(folder / "test_dr8_mask.fit")
    hosts = Table(mask.random_points(30, rng), names=["ra", "dec"])
    hosts["redshift"], hosts["log_halo_mass"] = 0.06, 13.3
    training = quenching.select_training(read_catalog(next(data.glob("catalogs/training/LCS*"))))
    survey = clean(field, hosts, training, Inputs(), mask)
    background = prepare(survey, mass_edges=[9, 10]).background
    (empty,) = quenching.mass_function(background.subtract(survey.photometry, survey.hosts))
    assert abs(empty["n"]) < 3 * empty["n_error"]
    for like in (None, training):
        gains = []
        for _ in range(5):
            added = inject_satellites(background, survey.hosts, rng, per_host=10, f_q=0.6, like=like)
            stack = background.subtract(vstack([survey.photometry, added]), survey.hosts)
            (found,), (fraction,) = quenching.mass_function(stack), quenching.quenched_fraction(stack)
            gains.append(found["n"] - empty["n"])
            assert abs(fraction["f_q"] - 0.6) < 1.5 * (fraction["f_q_hi"] - fraction["f_q_lo"]) < 0.5
        assert np.mean(gains) == pytest.approx(10, rel=0.12)
