"""Every example file is read rightly, or refused with its cause."""

import numpy as np
import pytest

from analysis_lib.io import find_cutouts, read_catalog, read_cutout, read_listed, read_spectrum

# The galaxies in each folder, their pixel scale and zero point, and whether they have a variance and a PSF.
IMAGES = {
    "images/hsc_merian": (8, 0.168, 27, True, True),
    "images/hsc_carpenter": (1, 0.168, 27, True, True),
    "images/legacy_dr9": (1, 0.262, 22.5, True, True),
    "images/gama_kids": (6, 0.2, 0, True, True),
    "images/gama_sdss": (6, 0.339, 0, True, True),
}
# A pattern, and the median of some of our columns.
CATALOGUES = {
    "catalogs/alfalfa/*table1*": {"axis_ratio": 0.57, "redshift": 0.027},
    "catalogs/alfalfa/*table2*": {"log_mass": 9.5},
    "catalogs/resolve/*": {"log_mass": 8.7, "log_ssfr": -9.7, "axis_ratio": 0.6},
    "catalogs/nsa_lcs/*": {"log_mass": 9.7, "axis_ratio": 0.6, "r": 16.5},
    "catalogs/hsc_udg/*": {"axis_ratio": 0.72},
    "catalogs/training/Nair*": {"log_ssfr": -10.4, "r": 15.2},
    "catalogs/training/LCS*": {"log_ssfr": -11, "redshift": 0.03},
    "catalogs/groups/*Gals*": {"log_mass": 10.7, "log_ssfr": -11.8},
    "catalogs/groups/*Groups*": {"log_halo_mass": 13.0},
    "catalogs/groups/*Yang*": {"log_halo_mass": 14.1},
    "catalogs/photometry/sdss.fits": {"redshift": 0.09, "r": 17},
    "catalogs/photometry/redmapper_dr8/*galaxies_0*": {"r": 20.7, "i": 20.2},
    "catalogs/formats/coadd*": {"r": 22},
    "catalogs/formats/coma.csv": {"ra": 195},
    "reference/satellites/saga*C3*": {"log_mass": 8.0},
    "reference/satellites/tng*": {"log_mass": 8.2},
}


@pytest.mark.parametrize("folder", IMAGES)
@pytest.mark.parametrize("band", [None, "g"])
def test_survey_folders(data, folder, band):
    n, scale, zero_point, has_variance, has_psf = IMAGES[folder]
    given = {"pixel_scale": scale, "zero_point": zero_point} if "gama" in folder else {"band": band}
    cutouts = [read_listed(row, **given) for row in find_cutouts(data / folder, band=given.get("band"))]
    assert len(cutouts) == n
    for cutout in cutouts:
        assert (cutout.pixel_scale, cutout.zero_point) == pytest.approx((scale, zero_point), abs=0.002)
        assert (cutout.variance is not None, cutout.psf is not None) == (has_variance, has_psf)
        assert cutout.psf.sum() == pytest.approx(1) and cutout.mask.mean() < 0.6
        steps = (np.diff(cutout.image) / np.sqrt(2 * cutout.variance[:, 1:].clip(1e-60)))[~cutout.mask[:, 1:]]
        assert 0.3 < 1.48 * np.median(abs(steps)) < 2  # the variance is neither a sigma nor its inverse


@pytest.mark.parametrize(
    ("file", "options", "scale"),
    [
        ("hsc_pymfit/test-galaxy-1.fits", {}, 0.168),
        ("legacy_viewer/eso243-49.fits", {"band": "r"}, None),
        ("decals_gz/example_a.fits", {"band": "z"}, None),
        ("decals_gz/example_bad_pix.fits", {"band": "r"}, None),
        ("layouts/frame-r-001000-1-0100.fits.bz2", {}, 0.396),
        ("layouts/c4d_130105_065255_ooi_r_a1-N15.fits.fz", {}, 0.263),
        ("../reference/iraf_ellipse/M51.fits", {"pixel_scale": 1, "zero_point": 25}, 1),
    ],
)
def test_other_layouts(data, file, options, scale):
    cutout = read_cutout(data / "images" / file, **options)
    assert cutout.pixel_scale == pytest.approx(scale, abs=0.002) if scale else 0.09 < cutout.pixel_scale < 0.27
    good = cutout.image[~cutout.mask]
    assert np.percentile(good, 5) < 0 < good.max() or "M51" in file  # no sky is left
    assert (cutout.mask.mean() > 0.5) == ("bad_pix" in file)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("decals_gz/example_incomplete.fits", "truncated"),
        ("hsc_pymfit/test-galaxy-2.fits", "pixel_scale .* zero_point"),
        ("gama_kids/G265911fitim.fits", "pixel_scale"),
        ("sdss_imfit/ic3478rss_256.fits", "zero_point"),
        ("legacy_viewer/eso243-49.fits", "band"),
    ],
)
def test_what_cannot_be_known_is_asked_for(data, file, cause):
    with pytest.raises(ValueError, match=f"{file}.*{cause}"):
        read_cutout(data / "images" / file)


@pytest.mark.parametrize("pattern", CATALOGUES)
def test_catalogues(data, pattern):
    files = list(data.glob(pattern))
    assert files
    for table in (read_catalog(file, require=list(CATALOGUES[pattern])) for file in files):
        for name, median in CATALOGUES[pattern].items():
            slack = {"redshift": 0.015, "axis_ratio": 0.08}.get(name, 0.6)
            assert np.nanmedian(table[name]) == pytest.approx(median, abs=slack), name
            assert np.nanmin(table[name]) > -30


def test_every_other_table_opens(data):
    known = {file for pattern in CATALOGUES for file in data.glob(pattern)}
    others = [f for top in ("catalogs", "reference") for f in (data / top).rglob("*.*") if f not in known]
    images = {"M51.fits", "synth_highsnr.fits"}
    for file in others:
        if file.name in images:
            with pytest.raises(ValueError, match="no table"):
                read_catalog(file)
        else:
            table = read_catalog(file)
            assert len(table) == {"SSFRTrain2014": 5000, "figure": 20}.get(file.stem.split("_")[0], len(table) or None)


def test_sentinels_and_long_identifiers(data):
    members = read_catalog(data / "catalogs/groups/Control4B_Gals.csv")
    assert members.meta["missing"]["log_ssfr"] == 29 + 152  # sentinels, and blanks
    assert members["objid"][0] == 1237648704595558617


def test_spectra(data):
    files = list((data / "spectra").iterdir())
    assert len(files) == 5
    for spectrum in map(read_spectrum, files):
        assert 3500 < spectrum.wavelength[0] < 3900 and 8800 < spectrum.wavelength[-1] < 10500
        assert 1e-19 < np.nanmedian(spectrum.flux) < 1e-14 and np.isfinite(spectrum.ra + spectrum.redshift)
