"""Footprints, depth, repeats and centrals, on skies whose truth is known."""

import numpy as np
import pytest
from astropy.table import Table, vstack

from analysis_lib import quenching
from analysis_lib.cosmology import distance_modulus, kpc_per_arcsec
from analysis_lib.io import read_catalog
from analysis_lib.quenching import Footprint
from analysis_lib.quenching.footprint import N_FINEST, sky_order


def sky(rng, n=150_000, size=(10, 3), faintest=21.5):
    """Galaxies in a box across RA = 0, 2.3 times commoner with each magnitude."""
    x, y = ((rng.random((n, 2)) - 0.5) * size).T
    r = faintest - rng.exponential(1.2, n)
    return Table({"ra": x % 360, "dec": y, "g": r + 0.8, "r": r, "i": r - 0.3})


def east(table):
    return (table["ra"] + 180) % 360 - 180


def test_a_footprint_crosses_ra_zero_and_keeps_its_holes():
    galaxies = sky(np.random.default_rng(0), 100_000, (10, 2))
    galaxies = galaxies[np.hypot(east(galaxies) - 2, galaxies["dec"]) > 0.5]
    footprint = Footprint.from_points(galaxies["ra"], galaxies["dec"])
    assert footprint.area == pytest.approx(20 - np.pi / 4, rel=0.02)
    assert footprint.coverage([359.9, 0.1, 2, 180], [0, 0, 0, 0]).tolist() == [1, 1, 0, 0]
    on_edge = footprint.annulus_coverage(np.array([358.0]), np.array([1.0]), np.array([[0.2, 0.6]]))
    assert on_edge == pytest.approx(0.5, abs=0.06)
    ra, dec = footprint.random_points(20_000, np.random.default_rng(1))
    assert footprint.coverage(ra, dec).all() and np.mean(ra < 180) == pytest.approx(0.48, abs=0.015)


def test_cones_keep_the_density_of_the_sky_out_to_their_edges():
    galaxies = sky(np.random.default_rng(0), 600_000, (20, 6))
    from_centre = np.hypot(galaxies["ra"] % 1 - 0.5, galaxies["dec"] % 1 - 0.5)
    kept, footprint = quenching.even_sample(galaxies[from_centre < 0.2])
    assert len(kept) / footprint.area == pytest.approx(5000, rel=0.015)
    ra, dec = footprint.random_points(100_000, np.random.default_rng(1))
    reach = np.hypot(ra % 1 - 0.5, dec % 1 - 0.5)
    outer = np.hypot(kept["ra"] % 1 - 0.5, kept["dec"] % 1 - 0.5) > 0.12
    assert outer.sum() / (np.mean(reach > 0.12) * footprint.area) == pytest.approx(5000, rel=0.025)
    assert np.mean(reach > 0.2) < 0.015


def test_the_real_strips_footprint_ends_with_its_data(data):
    strip = read_catalog(data / "catalogs/photometry/sdss.fits")
    _, footprint = quenching.even_sample(strip, bands="gr")
    ra = np.linspace(150, 220, 500)
    assert footprint.coverage(ra, np.full(500, 1.7)).mean() > 0.85
    assert footprint.coverage(ra, np.full(500, 2.06)).mean() == 0


def test_a_mask_is_used_only_where_there_are_galaxies():
    galaxies = sky(np.random.default_rng(0))
    half = galaxies[galaxies["dec"] > 0]
    narrow = galaxies[np.abs(east(galaxies)) < 4]
    kept, footprint = quenching.even_sample(half, mask=Footprint.from_points(narrow["ra"], narrow["dec"]))
    assert footprint.area == pytest.approx(12, rel=0.05) and np.abs(east(kept)).max() < 4.03


def test_faint_outliers_cost_no_depth_and_no_area():
    galaxies = sky(np.random.default_rng(0))
    galaxies["r"][:30] = galaxies["g"][:30] = galaxies["i"][:30] = np.linspace(21.7, 29, 30)
    kept, footprint = quenching.even_sample(galaxies, r_limit=23)
    assert kept.meta["r_limit"] == pytest.approx(21.5, abs=0.021) and footprint.area > 29


@pytest.mark.parametrize(("shallow_share", "limit"), [(0.15, 21.5), (0.6, 20.7)])
def test_uneven_depth_is_made_even(shallow_share, limit):
    galaxies = sky(np.random.default_rng(0))
    boundary = -5 + 10 * shallow_share
    kept, footprint = quenching.even_sample(galaxies[(east(galaxies) > boundary) | (galaxies["r"] < 20.7)])
    assert kept.meta["r_limit"] == pytest.approx(limit, abs=0.03) and footprint.area > 21
    density = 5000 * np.exp((kept.meta["r_limit"] - 21.5) / 1.2)
    assert len(kept) / footprint.area == pytest.approx(density, rel=0.015)


@pytest.mark.parametrize("width", [0.08, 0.2])
def test_a_catalogue_that_fades_out_is_cut_where_it_is_nearly_complete(width):
    rng = np.random.default_rng(0)
    galaxies = sky(rng, 400_000, (8, 3), faintest=22.6)
    kept, footprint = quenching.even_sample(galaxies[galaxies["r"] + rng.logistic(0, width, 400_000) < 21.2])
    assert 0.8 < 1 / (1 + np.exp((kept.meta["r_limit"] - 21.2) / width)) < 0.98 and footprint.area > 19


def test_repeated_rows_count_once_and_missing_values_not_at_all():
    rng = np.random.default_rng(0)
    galaxies = sky(rng, 20_000, (2, 2))
    for band in "gri":
        galaxies[f"{band}_error"] = 0.03
    once, _ = quenching.even_sample(galaxies)
    again = galaxies[:5000].copy()
    again["dec"][:2500] += rng.normal(0, 0.1 / 3600, 2500)
    blank = sky(rng, 100, (2, 2))
    blank["g"] = np.nan
    galaxies["r_error"][:50] = np.nan
    twice, _ = quenching.even_sample(vstack([galaxies, again, blank]).filled(np.nan))
    assert len(twice) == pytest.approx(len(once), abs=25)
    assert np.all(twice["r_error"] == 0.03) and np.isfinite(twice["g"]).all()


def test_repeated_hosts_count_once_and_those_off_the_survey_not_at_all():
    galaxies = sky(np.random.default_rng(0), 20_000)
    footprint = Footprint.from_points(galaxies["ra"], galaxies["dec"])
    rows = [(1, 0, 0.05, 13.2), (1, 0, 0.05, 13.2), (1.001, 0, 0.0505, 13.5), (1, 0, 0.08, 13.1), (1, 40, 0.05, 13.2)]
    hosts = Table(rows=rows, names=["ra", "dec", "redshift", "log_halo_mass"], dtype=[float] * 4)
    assert list(quenching.select_hosts(hosts, footprint)["log_halo_mass"]) == [13.5, 13.1]
    with pytest.raises(ValueError, match="outside the footprint"):
        quenching.select_hosts(hosts[4:], footprint)


def by_luminosity(galaxies, redshift):
    """A labeller for which every galaxy is quenched, with a mass-to-light ratio of 3."""
    log_mass = 0.4 * (4.65 + distance_modulus(redshift) - np.asarray(galaxies["r"])) + np.log10(3)
    return np.arange(len(galaxies)), np.ones(len(galaxies), bool), log_mass


@pytest.mark.parametrize(("halo", "central", "offset"), [(13.3, 11.2, 40), (11.9, 10.6, 0)], ids=["group", "Milky Way"])
@pytest.mark.parametrize("share", [1, 0.5, 0.2, 0])
def test_centrals_are_found_however_many_hosts_have_one(share, halo, central, offset):
    rng, n = np.random.default_rng(0), 200
    hosts = Table({"ra": np.arange(n) * 1.5, "dec": np.zeros(n), "redshift": rng.uniform(0.04, 0.1, n)})
    hosts["log_halo_mass"] = halo
    n_centrals, n_others = int(share * n), int(n * 12 * 10 ** (halo - 13.3))
    host = np.append(np.arange(n_centrals), rng.integers(n, size=n_others))
    others = np.log10(rng.gamma(0.3, size=n_others)) + 10.8
    log_mass = np.append(rng.normal(central, 0.18, n_centrals), np.minimum(others, central - 0.1))
    kpc = np.append(rng.exponential(offset, n_centrals), rng.uniform(15, 600, n_others))
    redshift = hosts["redshift"][host]
    r = 4.65 + distance_modulus(redshift) - 2.5 * (log_mass - np.log10(3))
    galaxies = Table({"ra": hosts["ra"][host], "dec": kpc / kpc_per_arcsec(redshift) / 3600, "r": r})

    found = quenching.find_centrals(galaxies, hosts, by_luminosity)
    assert np.sum(found >= 0) == pytest.approx(n_centrals, abs=0.08 * n)
    assert np.sum(found[:n_centrals] == np.arange(n_centrals)) >= 0.9 * n_centrals - 0.08 * n
    assert np.sum(found[n_centrals:] >= 0) <= 0.15 * (n - n_centrals)


def test_sky_order_is_a_stable_sort_up_to_the_last_pixel():
    finest = np.random.default_rng(0).choice([0, 1, N_FINEST // 2, N_FINEST - 2, N_FINEST - 1], 1000)
    np.testing.assert_array_equal(sky_order(finest), np.argsort(finest, kind="stable"))
