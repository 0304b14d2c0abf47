import numpy as np
from astropy.table import Table

from analysis_lib.pipelines import dwarf_images
from calibration.truth import is_wrong

SURVEY = {"seed": 4, "n_dwarfs": 100}


def test_only_the_dwarfs_asked_for_are_measured_and_other_cuts_reuse_them(monkeypatch):
    drawn, observe = [], dwarf_images.observe_dwarf

    def counting(truth, **survey):
        drawn.append(truth["name"])
        return observe(truth, **survey)

    monkeypatch.setattr(dwarf_images, "BLOCK", 20)
    monkeypatch.setattr(dwarf_images, "observe_dwarf", counting)
    galaxies, truth = dwarf_images.measured_survey(SURVEY, first=30)
    assert len(drawn) == 40
    assert np.nanmedian(abs(galaxies["r_eff"].data / truth["true_r_eff"].data - 1)) < 0.05
    assert not any(name.startswith("true_") for name in galaxies.colnames)

    heavy, heavy_truth = dwarf_images.measured_survey(SURVEY | {"mass_range": [9.0, 9.6]}, first=5)
    assert len(drawn) == 40
    np.testing.assert_array_equal(heavy["r_eff"], galaxies["r_eff"][galaxies["log_mass"] > 9][:5])
    assert list(heavy["name"]) == list(heavy_truth["name"])


def test_wrong_means_confidently_off_and_never_flagged():
    table = Table({"r_eff": [1, 1, 1, 1.3, np.nan], "q": [[0.57], [0.6], [0.6], [0.5], [np.nan]]})
    table["q_error"] = [[0.001], [0.04], [0.03], [0.01], [np.nan]]
    table["true_r_eff"], table["true_q"] = 1.0, [[0.5]] * 5
    assert is_wrong(table).tolist() == [False, False, True, True, False]
