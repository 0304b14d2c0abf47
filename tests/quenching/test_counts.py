import numpy as np
import pytest
from astropy.coordinates import angular_separation

from analysis_lib.quenching.counts import count_in_annuli


def by_brute_force(ra, dec, labels, centre_ra, centre_dec, edges):
    counts = []
    for *centre, radii in zip(centre_ra, centre_dec, edges, strict=True):
        separation = np.degrees(angular_separation(*np.radians([ra, dec]), *np.radians(centre)))
        counts.append(np.histogram2d(separation, labels, [radii, np.arange(labels.max() + 2)])[0])
    return np.array(counts)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("ra_range", "dec_range", "radius"),
    [
        pytest.param((-5, 5), (-1, 1), 0.7, id="across RA = 0"),
        pytest.param((0, 360), (86, 90), 2.5, id="north pole"),
        pytest.param((0, 360), (-90, -80), 4, id="south pole"),
        pytest.param((100, 160), (60, 75), 3, id="high declination"),
        pytest.param((0, 360), (-90, 90), 170, id="whole sky"),
        pytest.param((359.999, 360.001), (30, 30.001), 3e-4, id="arcseconds"),
    ],
)
def test_counts_equal_brute_force(seed, ra_range, dec_range, radius):
    rng = np.random.default_rng(seed)
    n = [3, 200, 5000, 9000][seed]
    ra, dec = rng.uniform(*ra_range, n) % 360, rng.uniform(*dec_range, n)
    ra[1] = (ra[1] + 170) % 360  # a stray, far from the rest
    centre_ra = np.append(rng.uniform(ra_range[0] - radius, ra_range[1] + radius, 40), ra[1] + radius / 9)
    centre_dec = np.append(np.clip(rng.uniform(dec_range[0] - radius, dec_range[1] + radius, 40), -90, 90), dec[1])
    edges = np.sort(rng.uniform(0, radius, (41, 5)))
    arguments = ra, dec, rng.integers(0, 4, n), centre_ra, centre_dec, edges
    np.testing.assert_array_equal(count_in_annuli(*arguments), by_brute_force(*arguments))


def test_a_galaxy_on_the_centre_counts_only_from_zero():
    assert count_in_annuli([10], [5], [0], [10, 10], [5, 5], [[0, 1], [1e-6, 1]]).ravel().tolist() == [1, 0]


def test_empty_inputs_give_empty_counts():
    assert count_in_annuli([], [], [], [1], [2], [0, 1, 2], n_labels=3).tolist() == [[[0] * 3] * 2]
    assert count_in_annuli([1], [2], [1], [], [], [0, 1]).shape == (0, 1, 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dec": [95.0]}, "dec 95.0"),
        ({"ra": [np.nan]}, "ra nan"),
        ({"labels": [-1]}, "from -1"),
        ({"labels": [0.5]}, "integers"),
        ({"labels": [10**9]}, "outside 0 to 65535"),
        ({"edges": [2, 1]}, "must rise"),
        ({"edges": [[0, 1], [0, 1]]}, "shape"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"ra": [1.0], "dec": [2.0], "labels": [0], "centre_ra": [1.0], "centre_dec": [2.0], "edges": [0, 1]}
    with pytest.raises(ValueError, match=message):
        count_in_annuli(**good | change)
