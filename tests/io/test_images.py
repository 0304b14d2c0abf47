import numpy as np
import pytest
from astropy.io import fits

from analysis_lib.io import find_cutouts, read_cutout

HEADER = fits.Header({"PIXSCALE": 0.2, "MAGZERO": 27})


@pytest.fixture
def image():
    return np.random.default_rng(0).normal(0, 3, (60, 70))


@pytest.mark.parametrize("suffix", [".fits", ".fits.gz", ".fits.bz2"])
def test_a_plain_file_with_its_sky_still_in(tmp_path, image, suffix):
    fits.writeto(tmp_path / f"a{suffix}", image + 1000, HEADER)
    cutout = read_cutout(tmp_path / f"a{suffix}")
    assert np.allclose(cutout.image, image, atol=0.5) and (cutout.pixel_scale, cutout.zero_point) == (0.2, 27)


@pytest.mark.parametrize(("name", "value"), [("var", 9), ("sigma", 3), ("ivar", 1 / 9), ("noise", 3), ("x", 1 / 9)])
def test_each_kind_of_noise_becomes_a_variance(tmp_path, image, name, value):
    fits.writeto(tmp_path / "a.fits", image, HEADER)
    fits.writeto(tmp_path / f"a_{name}.fits", np.full(image.shape, float(value)))
    assert np.allclose(read_cutout(tmp_path / "a.fits", variance=tmp_path / f"a_{name}.fits").variance, 9)


@pytest.mark.parametrize("cause", ["empty", "truncated", "NaN", "not FITS"])
def test_a_bad_image_is_refused_with_its_name_and_cause(tmp_path, image, cause):
    path = tmp_path / "a.fits"
    fits.writeto(path, image * np.nan, HEADER)
    path.write_bytes(
        {"empty": b"", "truncated": path.read_bytes()[:9000], "not FITS": b"<html>"}.get(cause, path.read_bytes())
    )
    with pytest.raises(ValueError, match=f"a.fits.*{cause}"):
        read_cutout(path)


def test_a_frame_past_the_limit_is_refused_but_a_part_can_be_read(tmp_path):
    fits.writeto(tmp_path / "a.fits", np.random.default_rng(0).normal(size=(20, 9000)), HEADER)
    with pytest.raises(ValueError, match="limit"):
        read_cutout(tmp_path / "a.fits")
    assert read_cutout(tmp_path / "a.fits", size=20).image.shape == (20, 101)


def test_a_folder_is_paired_by_name_and_joined_to_a_catalogue(tmp_path):
    for name in ["G1_g", "G1_i", "G1_g_psf", "G1_i_psf", "G1_i_sigma", "G10_i", "G10_i_mask"]:
        (tmp_path / f"{name}.fits").touch()
    (tmp_path / "masses.csv").write_text("CATAID,logmstar\n10,9.0\n1,8.0\n")
    rows = find_cutouts(tmp_path, catalog=tmp_path / "masses.csv")[
        "name", "file", "psf", "variance", "mask", "log_mass"
    ]
    assert sorted(map(tuple, rows)) == [
        ("1", "G1_i.fits", "G1_i_psf.fits", "G1_i_sigma.fits", "", 8),
        ("10", "G10_i.fits", "", "", "G10_i_mask.fits", 9),
    ]
