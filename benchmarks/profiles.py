"""Isophotes and Sersic fits beside photutils, ELLIPROF, astropy and imfit, on new random galaxies at each run."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from astropy.io import fits
from astropy.modeling.fitting import LMLSQFitter
from astropy.modeling.models import Sersic2D

from analysis_lib.mocks.images import GalaxyModel, simulate_cutout
from analysis_lib.profiles import Cutout, Sersic, fit_isophotes, fit_sersic, mask_neighbours, measure_galaxy
from benchmarks.timing import Comparison, Feature, seconds

GALAXIES, NOISE = 7, 0.05
Y, X = np.mgrid[:201, :201]


def _galaxy(rng: np.random.Generator) -> tuple[Cutout, float]:
    r_eff, index, q, angle, x, y = rng.uniform([12, 0.7, 0.35, 0, 99, 99], [18, 1.3, 0.85, np.pi, 101, 101])
    image = Sersic2D(5, r_eff, index, x, y, 1 - q, angle)(X, Y) + rng.normal(0, NOISE, X.shape)
    return Cutout(image, NOISE**2, pixel_scale=1, zero_point=27), q


# Each of these prepares untimed, and returns the timed work, which gives b/a at 1 r_eff and beyond.
def _ours(cutout: Cutout, fit: Sersic) -> Callable:
    return lambda: fit_isophotes(cutout, fit, step=0.2, max_radius=4.5)["axis_ratio"].data[-10:-1]


def _photutils(cutout: Cutout, fit: Sersic) -> Callable:
    from photutils.isophote import Ellipse, EllipseGeometry

    def run() -> np.ndarray:
        start = EllipseGeometry(fit.x, fit.y, fit.r_eff, 1 - fit.axis_ratio, np.radians(fit.angle))
        found = Ellipse(cutout.image, geometry=start).fit_image(minsma=1.5, maxsma=4.5 * fit.r_eff, step=0.2, n_clip=2)
        return 1 - found.eps[-9:]

    return run


def _elliprof(folder: Path, cutout: Cutout, fit: Sersic) -> Callable:
    from elliprof import run_elliprof

    fits.writeto(folder / "galaxy.fits", cutout.image.astype(np.float32), overwrite=True)
    inward = int(np.log(fit.r_eff / 3) / np.log(1.2))  # it cannot start nearer than about three pixels
    radii = {"r0": fit.r_eff / 1.2**inward, "r1": fit.r_eff * 1.2**8, "nr": inward + 9, "rlaw": 1}
    run = partial(run_elliprof, folder / "galaxy.fits", fit.x + 0.5, fit.y + 0.5, output_dir=folder, rmstar=True)
    return lambda: 1 - np.asarray(run(**radii).profile["ellip"])[-9:]


def _our_sersic(cutout: Cutout, fit: Sersic) -> Callable:
    return lambda: fit_sersic(cutout).axis_ratio


def _astropy(cutout: Cutout, fit: Sersic) -> Callable:
    start = Sersic2D(4, 1.2 * fit.r_eff, 1, 100, 100, 0.3, np.radians(fit.angle + 10))
    return lambda: 1 - LMLSQFitter()(start, X, Y, cutout.image).ellip.value


def _imfit(cutout: Cutout, fit: Sersic) -> Callable:
    import pyimfit

    start = {"PA": fit.angle - 80, "ell": 0.3, "n": 1.0, "I_e": 4.0, "r_e": 1.2 * fit.r_eff}
    function = {
        "name": "Sersic",
        "label": "",
        "parameters": {name: [value, -500, 500] for name, value in start.items()},
    }
    layout = {"function_sets": [{"X0": [101.0, 90, 110], "Y0": [101.0, 90, 110], "function_list": [function]}]}

    def run() -> float:
        fitter = pyimfit.Imfit(
            pyimfit.ModelDescription.dict_to_ModelDescription(layout), maxThreads=1, subsampling=False
        )
        return 1 - fitter.fit(cutout.image, error=np.full(X.shape, NOISE)).params[3]

    return run


def comparisons() -> Iterator[Comparison]:
    rng = np.random.default_rng()
    galaxies = [(cutout, fit_sersic(cutout), q) for cutout, q in (_galaxy(rng) for _ in range(GALAXIES))]

    def measure(prepare: Callable, repeats: int) -> tuple[float, str]:
        times, errors = [], []
        for cutout, fit, q in galaxies:
            run = prepare(cutout, fit)
            errors.append(np.abs(run() - q))
            times.append(seconds(run, repeats=repeats, warm_up=False))
        return float(np.median(times)), f"b/a to {np.nanmedian(errors):.4f}"

    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        pairs: list[tuple[str, Callable, str, Callable, int]] = [
            ("fit_isophotes", _ours, "photutils", _photutils, 300),
            ("fit_isophotes", _ours, "ELLIPROF", partial(_elliprof, Path(folder)), 5),
            ("fit_sersic", _our_sersic, "astropy", _astropy, 10),
            ("fit_sersic", _our_sersic, "imfit", _imfit, 10),
        ]
        for work, ours, peer, theirs, target in pairs:
            (time, accuracy), (peer_time, peer_accuracy) = measure(ours, 15), measure(theirs, 1 if target > 100 else 3)
            yield Comparison(work, peer, time, peer_time, target, accuracy, peer_accuracy)


def features() -> Iterator[Feature]:
    rng = np.random.default_rng()
    for side in (200, 1000):
        model = GalaxyModel(20 - 5 * np.log10(side / 200), side * 0.0122, 0.5, 30)
        draw = partial(simulate_cutout, model, rng, max_side=4096)
        cutout = draw()
        fit, size = fit_sersic(cutout), cutout.image.size
        holed = replace(cutout, mask=rng.random(cutout.image.shape) < 0.4)
        floor = partial(np.multiply, cutout.image, cutout.variance)  # read each pixel and its variance once
        yield Feature("Draw a dwarf", size, "pixels", draw, partial(rng.standard_normal, size))
        runs: dict[str, Callable] = {
            "mask_neighbours": partial(mask_neighbours, cutout, fit),
            "fit_sersic, PSF": partial(fit_sersic, cutout),
            "fit_isophotes, PSF": partial(fit_isophotes, cutout, fit),
            "measure_galaxy": partial(measure_galaxy, cutout),
            "measure_galaxy, 40% masked": partial(measure_galaxy, holed),
        }
        for name, run in runs.items():
            yield Feature(name, size, "pixels", run, floor)
