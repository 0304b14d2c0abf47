"""The accuracy of b/a and r_eff from pixels: hard mocks and shrunken galaxies in real HSC sky, and real galaxies.

For a first look at some of the parts: ``python -m calibration.profiles blend bulge -n 100 --list``.
"""

import argparse
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
from astropy.table import Table

from analysis_lib.batch import Images
from analysis_lib.io import read_cutout
from analysis_lib.io.examples import fetch_examples
from analysis_lib.mocks.kinds import FEATURES, dwarfs_of_kind, exponential_dwarfs, shrunken_galaxies
from analysis_lib.pipelines.injection import Model, recover
from analysis_lib.pipelines.large_galaxies import LARGE_GALAXIES, large_galaxies
from analysis_lib.profiles import fit_sersic, measure_galaxy
from analysis_lib.profiles.galaxy import RADII
from calibration.report import Report
from calibration.truth import is_wrong

INJECTED = [*FEATURES, "psf", "rising", "shrunken", "pairs"]
WITH_TARGETS = ["plain", "clumps", "bulge", "nucleus", "truncated", "blend"]  # the others have half as many galaxies
REAL = ["hsc_merian", "gama_kids", "gama_sdss", "spiral", "sdss_imfit"]
PSF_ERROR = 0.05


def models_of(part: str, n: int, seed: int) -> Sequence[Model]:
    """The galaxies of one of the `INJECTED` parts. A larger `n` adds to the same list."""
    rng = np.random.default_rng([seed, zlib.crc32(part.encode())])
    if part in ("shrunken", "pairs"):
        data = fetch_examples(*(file for file, _ in LARGE_GALAXIES.values()))
        return shrunken_galaxies(large_galaxies(data), n, rng, pairs=part == "pairs")
    if part == "rising":
        return [exponential_dwarfs([rng.uniform(0.2, 0.7) + np.linspace(0, 0.25, 4)], rng)[0] for _ in range(n)]
    return dwarfs_of_kind("plain" if part == "psf" else part, n, rng)


def coverage(table: Table) -> np.ndarray:
    """At each radius, the share of reported b/a that lie within one error of the truth."""
    miss = np.ma.masked_invalid(np.abs(table["q"].data - table["true_q"].data))
    return (miss < table["q_error"].data).mean(axis=0).filled(np.nan)


def describe(part: str, table: Table, *, list_wrong: bool) -> None:
    """Print the figures that every part has, radius by radius."""
    offset = np.ma.masked_invalid(table["q"].data - table["true_q"].data)
    size = np.nanpercentile(table["r_eff"].data / table["true_r_eff"].data, [16, 50, 84])
    magnitude = np.nanpercentile(table["magnitude"].data - table["true_magnitude"].data, [16, 50, 84])
    print(f"\n{part}: {len(table)} galaxies, {is_wrong(table).mean():.1%} wrong")
    for name, values in {
        "measured at 1-4 r_eff": np.isfinite(table["q"].data).mean(axis=0),
        "median error in b/a": np.ma.median(offset, axis=0).filled(np.nan),
        "median size of that error": np.ma.median(abs(offset), axis=0).filled(np.nan),
        "coverage": coverage(table),
        "r_eff / true: 16, 50, 84%": size,
        "magnitude - true: 16, 50, 84%": magnitude,
    }.items():
        print(f"    {name:<32}", *(f"{value:7.3f}" for value in values))
    if list_wrong:
        print("   ", Counter(table["status"].tolist()).most_common(6))
        for row in table[is_wrong(table)][:12].iterrows("row", "r_eff", "true_r_eff", "q", "q_error", "true_q"):
            print("    row, r_eff, true, b/a, error, true:", *(np.round(value, 2) for value in row))


def check_injections(report: Report, part: str, table: Table) -> None:
    """The targets of one of the `INJECTED` parts, if it has any."""
    q = table["q"].data
    measured = np.isfinite(q)
    if part in ("blend", "pairs", "bulge", "nucleus"):
        report.check(f"{part}: share wrong", is_wrong(table).mean(), high=0.05)
    if part in ("blend", "pairs"):
        report.check(f"{part}: share measured at both 1 and 2 r_eff", measured[:, :2].all(axis=1).mean(), low=0.8)
    if part == "truncated":
        for radius in (3, 4):
            report.check(f"ends at 2-2.5 r_eff: share with a b/a at {radius}", measured[:, radius - 1].mean(), high=0.1)
    if part in ("plain", "clumps"):
        for radius, share in zip(RADII, coverage(table), strict=True):
            report.check(f"{part}: coverage of the 68% errors at {radius} r_eff", share, low=0.6, high=0.76)
    if part == "plain":
        report.check("plain: share of radii measured", measured.mean(), low=0.95)
        miss = np.nan_to_num(np.abs(q - table["true_q"].data), nan=1)
        for radius, target in [(1, 0.015), (4, 0.03)]:
            name = f"plain: 75% of errors in b/a at {radius} r_eff are within"
            report.check(name, np.percentile(miss[:, radius - 1], 75), high=target)
        report.check("plain: median change from 1 to 4 r_eff", np.nanmedian(q[:, 3] - q[:, 0]), low=-0.01, high=0.01)
    if part == "rising":
        rise = np.nan_to_num(q[:, 3] - q[:, 0])
        report.check("Share of a rise of 0.25 that is recovered (median)", np.median(rise) / 0.25, low=0.85)


def check_real_galaxies(report: Report) -> None:
    """Real galaxies have no truth, so each is set against another band, another survey or another program."""
    print()
    images = fetch_examples(*(f"images/{name}" for name in REAL)) / "images"
    for survey in ("PS1", "SDSS"):
        spiral = measure_galaxy(read_cutout(images / "spiral" / f"{survey}_r.fits"))
        report.check(f"The spiral in {survey}: r_eff in arcsec", spiral.r_eff, low=10.8, high=13.2)

    bands = [[measure_galaxy(cutout) for cutout in Images(images / "hsc_merian", band=b)] for b in "gi"]
    g, i = np.array([[galaxy.axis_ratio_at(RADII) for galaxy in band] for band in bands])
    error = np.hypot(*np.array([[galaxy.axis_ratio_error_at(RADII) for galaxy in band] for band in bands]))
    both = np.isfinite(g - i)
    report.note("Real HSC dwarfs: share of radii measured, g and i", np.isfinite([g, i]).mean())
    report.note("    radii measured in both", both.sum())
    report.check("    share that differ by over three errors", np.mean(abs(g - i)[both] > 3 * error[both]), high=0.02)
    report.check("    median difference", np.nanmedian(abs(g - i)), high=0.05)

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

    folder = images / "sdss_imfit"
    mask, psf = folder / "ic3478rss_256_mask.fits", folder / "psf_moffat_51.fits"
    fit = fit_sersic(read_cutout(folder / "ic3478rss_256.fits", mask=mask, psf=psf, pixel_scale=0.396, zero_point=26))
    report.check("IC 3478: ellipticity (imfit: 0.2276)", 1 - fit.axis_ratio, low=0.2176, high=0.2376)
    report.check("IC 3478: Sersic index (imfit: 2.481)", fit.index, low=2.36, high=2.6)
    report.check("IC 3478: r_eff in pixels (imfit: 59.52)", fit.r_eff / 0.396, low=56.5, high=62.5)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(INJECTED)}, paper and real; by default all")
    parser.add_argument("-n", type=int, help="galaxies in each part; by default 800, or 400 where there is no target")
    parser.add_argument("--seed", type=int, default=713)
    parser.add_argument("--list", action="store_true", help="list the statuses, and the first wrong galaxies")
    options = parser.parse_args(arguments)
    parts, seed = options.parts or [*INJECTED, "paper", "real"], options.seed

    report = Report("Profiles: galaxies injected into real HSC sky, and real galaxies")
    sky = fetch_examples("images/hsc_merian") / "images/hsc_merian"
    for part in parts:
        if part == "real":
            check_real_galaxies(report)
            continue
        method = "paper" if part == "paper" else "ours"
        n = options.n or (800 if part in WITH_TARGETS else 400)
        models = models_of("plain" if part == "paper" else part, n, seed)
        psf_error = PSF_ERROR if part == "psf" else 0.0
        table = recover(models, seed=seed, sky=sky, methods=[method], psf_error=psf_error)[method]
        table["row"] = np.arange(n)
        describe(part, table, list_wrong=options.list)
        check_injections(report, part, table)
    report.close()


if __name__ == "__main__":
    main()
