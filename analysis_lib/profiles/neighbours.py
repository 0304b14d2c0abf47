"""Find the neighbours that are bright enough to be modelled, and tell them from the galaxy's own light."""

import math

import numpy as np
from scipy.ndimage import affine_transform, gaussian_filter

from analysis_lib.compiled import kernel
from analysis_lib.cutout import Cutout
from analysis_lib.profiles.model import Sersic
from analysis_lib.profiles.moments import ellipse_of
from analysis_lib.profiles.window import Window, psf_sigma

BRIGHT = 0.12  # of the galaxy's flux; anything fainter is left to the mask
MOST = 4  # neighbours that are modelled


def find_neighbours(cutout: Cutout, galaxy: Sersic) -> list[Sersic]:
    """First guesses at the bright sources whose light reaches the galaxy.

    They are sought in the image less its copy turned by 180 degrees about the galaxy. A bulge, a bar or a pair of arms
    cancels there, and a neighbour stays whole.
    """
    r_eff = galaxy.r_eff / cutout.pixel_scale
    half = max(9 * r_eff, 40)
    window = Window(cutout, galaxy.x, galaxy.y, (half, half), max_pixels=80**2, sky=galaxy.sky)
    coverage = gaussian_filter((window.weight > 0).astype(np.float32), 1, radius=2)
    smooth = gaussian_filter(window.image, 1, radius=2) / np.maximum(coverage, 0.1)
    column, row = window.locate(galaxy.x, galaxy.y)
    known = np.where(coverage > 0.3, smooth, np.nan)
    turned = affine_transform(known, -np.eye(2), (2 * row, 2 * column), order=1, cval=np.nan)

    # Two neighbours that face each other must not cancel, so the turned copy is held to what a galaxy could be.
    radius = galaxy.radius(*window.pixels) * cutout.pixel_scale
    most = 2 * galaxy.intensity_at(radius / 1.5) / window.noise
    own = np.minimum(np.fmin(turned, most), smooth)
    extra = (smooth - own).astype(np.float32)
    galaxy_flux = max(own[radius < 3 * galaxy.r_eff].sum(), 1e-9)

    noise = 0.4 / window.binning
    bright = np.flatnonzero(extra > 3 * noise)
    labels = _islands(extra, bright[np.argsort(-extra.ravel()[bright])], noise)
    fluxes = np.bincount(labels.ravel() + 1, extra.ravel())[1:]
    found = []
    for label in np.argsort(-fluxes)[: 2 * MOST]:
        if fluxes[label] > max(BRIGHT * galaxy_flux, 60 * noise):
            source = _guess(window, extra * (labels == label), galaxy.sky)
            distance, peak = separation(galaxy, source, cutout), window.nearest(source.x, source.y)
            within = 1.7 if fluxes[label] < 0.3 * galaxy_flux else 1.3
            knot = distance < 0.5 or (distance < within and extra[peak] < 3 * own[peak])
            if overlap(galaxy, source, cutout, 5) and not knot:
                found.append(source)
    return found[:MOST]


def separation(galaxy: Sersic, source: Sersic, cutout: Cutout) -> float:
    """The isophote of the galaxy on which a source lies, in units of the galaxy's r_eff."""
    return float(galaxy.radius(source.x, source.y)) * cutout.pixel_scale / galaxy.r_eff


def sort_out(cutout: Cutout, sources: list[Sersic]) -> tuple[list[Sersic], list[Sersic]]:
    """The galaxy's parts, largest first, and its neighbours. The other fitted sources are its own knots and arms."""
    nearest, *others = sorted(sources, key=lambda source: math.dist((source.x, source.y), cutout.centre))
    partners = [other for other in others if nested(nearest, other, cutout)][:1]
    parts = sorted([nearest, *partners], key=lambda part: -part.r_eff)
    return parts, [other for other in others if other not in partners and _is_apart(parts[0], other, cutout)]


def nested(one: Sersic, other: Sersic, cutout: Cutout) -> bool:
    """Whether one of the two could be the other's bulge or nucleus."""
    core, body = sorted([one, other], key=lambda part: part.r_eff)
    return core.r_eff < 0.6 * body.r_eff and separation(body, core, cutout) < 0.35


def _is_apart(galaxy: Sersic, other: Sersic, cutout: Cutout) -> bool:
    """Whether a source is a neighbour. The closer it lies, the brighter and the more distinct it must be."""
    distance = separation(galaxy, other, cutout)
    ratio = other.flux(cutout.pixel_scale) / galaxy.flux(cutout.pixel_scale)
    if distance > 3.5 or (distance > 2 and ratio > 0.6):
        return True
    if other.r_eff < max(0.7 * psf_sigma(cutout) * cutout.pixel_scale, 0.2 * galaxy.r_eff) and ratio > 0.4:
        return distance > 0.4  # a star: no knot holds so much of a galaxy's light

    # The light along the line from the galaxy to the other. A lopsided disc has no second peak there.
    share = np.linspace(0, 0.95, 12)
    own = galaxy.intensity_at(share * distance * galaxy.r_eff)
    extra = other.intensity_at((1 - share) * separation(other, galaxy, cutout) * other.r_eff)
    if own[-1] + extra[-1] < 1.2 * min(own + extra):
        return False
    if ratio > 0.3:
        return distance > (1.1 if ratio > 0.8 else 1.8)
    return bool(distance > 2 and extra[-1] > 5 * own[-1])


def overlap(one: Sersic, other: Sersic, cutout: Cutout, reach: float) -> bool:
    """Whether the two touch, if each is drawn out to `reach` r_eff."""
    to_other, to_one = separation(one, other, cutout), separation(other, one, cutout)
    return reach * (to_other + to_one) >= to_other * to_one


def _guess(window: Window, light: np.ndarray, sky: float) -> Sersic:
    """An exponential profile with the peak, flux and second moments of this light."""
    rows, columns = np.nonzero(light)
    values, peak = light[rows, columns].astype(float), np.argmax(light[rows, columns])
    dx, dy, weights = columns - columns[peak], rows - rows[peak], values / values.sum()
    sigma, q, angle = ellipse_of(weights @ dx**2 + 0.1, weights @ (dx * dy), weights @ dy**2 + 0.1)
    by_peak = math.sqrt(values.sum() / (1.5 * values[peak] * q))  # smaller than sigma if the light is peaked
    blur2 = 1 + (psf_sigma(window.cutout) / window.binning) ** 2
    a = math.sqrt(max(sigma * min(by_peak, 1.2 * sigma) - blur2, 0.3))
    x, y = window.origin + window.binning * np.array([columns[peak], rows[peak]])
    intensity = window.noise * values.sum() / (11 * a * a * q)
    r_eff = a * window.binning * window.cutout.pixel_scale
    return Sersic(r_eff, max(q, 0.2), 1.2, math.degrees(angle), x, y, intensity, sky)


@kernel
def _islands(image: np.ndarray, brightest_first: np.ndarray, noise: float) -> np.ndarray:
    """Label these pixels by the peak that they belong to, and all others -1.

    As the water falls, each pixel joins its brightest neighbour's island. Two islands that meet become one, unless the
    lower peak stands well above the pass between them.
    """
    ny, nx = image.shape
    labels = np.empty((ny, nx), np.int64)
    labels[:] = -1
    parent, peaks = np.empty(len(brightest_first), np.int64), np.empty(len(brightest_first))

    def root(label: int) -> int:
        while parent[label] != label:
            label = parent[label]
        return label

    count = 0
    for pixel in brightest_first:
        j, i = divmod(pixel, nx)
        island, highest = -1, -np.inf
        for v in range(max(j - 1, 0), min(j + 2, ny)):
            for u in range(max(i - 1, 0), min(i + 2, nx)):
                if labels[v, u] < 0:
                    continue
                other = root(labels[v, u])
                higher, lower = min(island, other), max(island, other)  # labels are given in order of height
                if higher >= 0 and peaks[lower] < 1.4 * image[j, i] + 3 * noise:
                    parent[lower], island, other = higher, higher, higher
                if image[v, u] > highest:
                    island, highest = other, image[v, u]
        if island < 0:
            parent[count], peaks[count] = count, image[j, i]
            island, count = count, count + 1
        labels[j, i] = island
    for pixel in brightest_first:
        j, i = divmod(pixel, nx)
        labels[j, i] = root(labels[j, i])
    return labels
