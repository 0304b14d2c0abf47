"""The classifier, the footprint and the quenched fraction, on known truth and on a real background."""

import os

import numpy as np
import pytest
from astropy.table import Table, vstack

from analysis_lib import quenching
from analysis_lib.io import read_catalog, read_footprint
from analysis_lib.mocks.groups import true_fraction
from analysis_lib.pipelines.catalogues import Inputs, clean, load_survey, training_sample
from analysis_lib.pipelines.satellites import classifiers, inject_satellites, prepare, stacked_satellites

INPUTS = Inputs(quick=True, n_hosts=200)


@pytest.fixture(scope="module")
def survey():
    return load_survey(INPUTS)


@pytest.fixture(scope="module")
def stacked():
    return stacked_satellites(INPUTS, quenching.MASS_EDGES, 0.05, None)


def test_a_saved_model_gives_the_same_answer_in_plain_keras(survey, tmp_path):
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    network, galaxies = classifiers(survey.training, 0)["paper"], survey.training[:500]
    network.save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    assert [layer.units for layer in model.layers if hasattr(layer, "units")] == [8, 4, 1]
    raw = quenching.feature_matrix(galaxies, ["g-r", "r-i", "g-i"]).T
    assert np.allclose(model.predict(raw, verbose=0)[:, 0], network.probability(galaxies), atol=1e-4)
    assert np.allclose(
        quenching.Classifier.load(tmp_path / "model.keras").probability(galaxies), network.probability(galaxies)
    )


def test_our_classifier_finds_the_quenched_dwarfs_that_the_papers_misses(survey):
    unseen = training_sample(INPUTS._replace(seed=1))
    dwarfs = unseen[quenching.is_quenched(unseen) & (unseen["log_mass"] < 9.3)]
    networks = classifiers(survey.training, 0)
    assert np.mean(networks["paper"].quenched(unseen) == quenching.is_quenched(unseen)) > 0.89
    assert networks["paper"].quenched(dwarfs).mean() < 0.5 < 0.9 < networks["ours"].quenched(dwarfs).mean()


def test_a_small_real_training_set_is_learnt_in_full(data):
    resolve = quenching.select_training(read_catalog(next(data.glob("catalogs/resolve/*.csv"))))
    assert quenching.cross_validate(resolve)["accuracy"].mean() > 0.89  # calling all star-forming scores 0.86


def test_the_quenched_fraction_and_mass_function_are_recovered(survey, stacked):
    table, edges = quenching.quenched_fraction(stacked[1]["ours"]), np.array(quenching.MASS_EDGES)
    firm = table["constrained"]
    assert firm[3:8].all() and not firm[0] and np.isnan(table["f_q"][0])
    miss = abs(table["f_q"] - true_fraction("upturn", edges)) / (table["f_q_hi"] - table["f_q_lo"]) * 2
    assert miss[firm].max() < 3.5
    real = survey.truth[(survey.truth["kind"] == "satellite") & (abs(survey.truth["distance"] - 207.5) < 192.5)]
    counts = quenching.mass_function(stacked[1]["ours"])
    assert np.all((abs(counts["n"] - np.histogram(real["log_mass"], edges)[0] / 200) < 3.5 * counts["n_error"])[4:8])


def test_a_training_set_that_does_not_reach_a_bin_is_reported(survey):
    giants = survey._replace(training=survey.training[survey.training["log_mass"] > 9.5], hosts=survey.hosts[:5])
    table = quenching.quenched_fraction(prepare(giants).background.subtract(giants.photometry, giants.hosts))
    assert (
        set(table["status"][:5]) == {"the training set does not reach this mass"} and not table["constrained"][:5].any()
    )


def test_one_class_and_hosts_off_the_survey_are_reported(survey):
    with pytest.raises(ValueError, match="only one class"):
        quenching.select_training(survey.training[survey.training["log_ssfr"] > -11])
    hosts = survey.hosts.copy()
    hosts["dec"][:3] = 40
    assert quenching.select_hosts(hosts, survey.footprint).meta["cuts"][-1]["removed"] == 3
    with pytest.raises(ValueError, match="outside the footprint"):
        quenching.select_hosts(hosts[:3], survey.footprint)


def test_a_footprint_crosses_ra_zero_and_keeps_its_holes():
    rng = np.random.default_rng(0)
    x, y = rng.uniform([-5, -1], [5, 1], (100_000, 2)).T
    outside = np.hypot(x - 2, y) > 0.5
    footprint = quenching.Footprint.from_points(x[outside] % 360, y[outside])
    assert footprint.area == pytest.approx(20 - np.pi / 4, rel=0.02)
    assert footprint.coverage([359.9, 0.1, 2, 180], [0, 0, 0, 0]).tolist() == [1, 1, 0, 0]
    assert footprint.annulus_coverage(np.array([358.0]), np.array([1.0]), np.array([[0.2, 0.6]])) == pytest.approx(
        0.5, abs=0.06
    )


def test_intervals_cover_for_gaussian_noise():
    rng, n = np.random.default_rng(0), 300
    edges, noise = np.arange(n + 1.0), np.array([8.0, 20.0])
    response = np.tile([[0.9, 0.2], [0.1, 0.8]], (n, 1, 1))
    counts = rng.poisson(response @ [120, 80]) + rng.normal(0, noise, (n, 2))
    draws = np.diag(np.tile(noise, n)).reshape(2 * n, 1, n, 2)
    stack = quenching.Stack(
        edges, np.array([15, 400]), np.ones(n), counts[None], np.zeros((1, n, 2)), draws, response, np.full((n, 2), 1e5)
    )
    table = quenching.quenched_fraction(stack)
    assert np.mean((table["f_q_lo"] < 0.4) & (table["f_q_hi"] > 0.4)) == pytest.approx(0.68, abs=0.08)
    assert table["f_q"].mean() == pytest.approx(0.4, abs=0.02)


def test_a_real_background_has_no_excess_and_gives_back_injected_satellites(data):
    folder, rng = data / "catalogs/photometry/redmapper_dr8", np.random.default_rng(0)
    field = vstack(
        [Table(read_catalog(f)["ra", "dec", "g", "r", "i"], meta={}) for f in sorted(folder.glob("*_0*.fit"))]
    )
    mask = read_footprint(folder / "test_dr8_mask.fit")
    assert mask.area == pytest.approx(3.3, abs=0.2) and mask.coverage(field["ra"], field["dec"]).mean() > 0.9
    hosts = Table(
        [*mask.random_points(30, rng), [0.06] * 30, [13.5] * 30], names=["ra", "dec", "redshift", "log_halo_mass"]
    )
    training = quenching.select_training(read_catalog(next(data.glob("catalogs/training/LCS*"))))
    survey = clean(field, hosts, training, Inputs(), mask)
    background = prepare(survey, mass_edges=[9, 10]).background
    (empty,) = quenching.mass_function(background.subtract(survey.photometry, survey.hosts))
    assert abs(empty["n"]) < 3 * empty["n_error"]
    added = inject_satellites(background, survey.hosts, rng, per_host=10, f_q=0.6)
    stack = background.subtract(vstack([survey.photometry, added]), survey.hosts)
    (found,), (fraction,) = quenching.mass_function(stack), quenching.quenched_fraction(stack)
    assert abs(found["n"] - 10) < 3 * found["n_error"] < 5
    assert abs(fraction["f_q"] - 0.6) < 1.5 * (fraction["f_q_hi"] - fraction["f_q_lo"]) < 0.5
