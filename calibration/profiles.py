"""The accuracy of b/a from pixels: injections into real HSC sky, and real galaxies against other measurements."""

import numpy as np

from analysis_lib.io import find_cutouts, read_cutout, read_listed
from analysis_lib.io.examples import fetch_examples
from analysis_lib.pipelines.injection import exponential_dwarfs, recover
from analysis_lib.profiles import fit_sersic, measure_galaxy
from calibration.report import Report

INJECTIONS, SEED = 2000, 101


def main() -> None:
    report = Report(f"Profiles: {INJECTIONS} dwarfs injected into real HSC sky")
    images = fetch_examples("images/hsc_merian", "images/gama_kids", "images/gama_sdss") / "images"
    sky, rng = images / "hsc_merian", np.random.default_rng(SEED)
    models = exponential_dwarfs(rng.uniform(0.2, 0.95, INJECTIONS), rng)
    flat = recover(models, seed=SEED, sky=sky, methods=("ours", "paper"))
    ours, paper = (np.nan_to_num(np.abs(table["q"] - table["true_q"]), nan=1) for table in flat.values())
    for radius, target in [(1, 0.015), (4, 0.03)]:
        name = f"75% of errors in b/a at {radius} r_eff are within"
        report.check(name, np.percentile(ours[:, radius - 1], 75), high=target)
        report.note("    under the paper's method", np.percentile(paper[:, radius - 1], 75))
    covered = ours < flat["ours"]["q_error"]
    report.check("Coverage of the 68% errors, at all four radii", covered.mean(), low=0.6, high=0.76)
    for radius, share in enumerate(covered.mean(axis=0), start=1):
        report.note(f"    at {radius} r_eff", share)
    change = np.nanmedian(flat["ours"]["q"] @ [-1, 0, 0, 1])
    report.check("Median change from 1 to 4 r_eff of a flat profile", change, low=-0.01, high=0.01)
    rising = exponential_dwarfs(rng.uniform(0.2, 0.7, (INJECTIONS, 1)) + np.linspace(0, 0.25, 4), rng)
    rise = np.nan_to_num(recover(rising, seed=SEED, sky=sky)["ours"]["q"] @ [-1, 0, 0, 1])
    report.check("Share of a rise of 0.25 that is recovered (median)", np.median(rise) / 0.25, low=0.85)

    g, i = (
        np.array([measure_galaxy(read_listed(row)).axis_ratio_at([1, 2, 3, 4]) for row in find_cutouts(sky, band=band)])
        for band in "gi"
    )
    report.check("Real HSC dwarfs: share of radii measured, g and i", np.isfinite([g, i]).mean(), low=0.9)
    report.check("Real HSC dwarfs: median difference between g and i", np.nanmedian(abs(g - i)), high=0.05)
    kids, sdss = (
        [
            measure_galaxy(read_cutout(path, psf=str(path).replace("fitim", "psfim"), pixel_scale=scale, zero_point=0))
            for path in sorted((images / folder).glob("*fitim.fits"))
        ]
        for folder, scale in [("gama_kids", 0.2), ("gama_sdss", 0.339)]
    )
    differences = [abs(one.axis_ratio_at(1) - other.axis_ratio_at(1)) for one, other in zip(kids, sdss, strict=True)]
    report.check("KiDS against SDSS at 1 r_eff: median difference", np.median(differences), high=0.06)
    report.note("    largest of the six", np.max(differences))
    if (folder := images / "sdss_imfit").is_dir():  # no chapter uses it, so it is not downloaded
        files = {"mask": folder / "ic3478rss_256_mask.fits", "psf": folder / "psf_moffat_51.fits"}
        fit = fit_sersic(read_cutout(folder / "ic3478rss_256.fits", **files, pixel_scale=0.396, zero_point=26))  # type: ignore[arg-type]
        report.check("IC 3478: ellipticity (imfit: 0.2276)", 1 - fit.axis_ratio, low=0.2176, high=0.2376)
        report.check("IC 3478: Sersic index (imfit: 2.481)", fit.index, low=2.36, high=2.6)
        report.check("IC 3478: r_eff in pixels (imfit: 59.52)", fit.r_eff / 0.396, low=56.5, high=62.5)
    report.close()


if __name__ == "__main__":
    main()
