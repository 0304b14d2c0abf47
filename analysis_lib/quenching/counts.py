"""Count galaxies in annuli, exactly on the sphere.

The sky is cut into thin strips of declination, and each strip into cells of right ascension. A circle covers one run of
cells in each strip (two across RA = 0), and the galaxies of a run lie side by side in memory. Chords between unit
vectors then decide the annulus, so there is no flat-sky approximation.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

MAX_LABELS = 2**16
GALAXIES_PER_CELL = 2
STRIPS_PER_RADIUS = 6
MARGIN = 1e-7  # radians added to a circle when choosing cells, against rounding


@njit(cache=True, nogil=True)
def _sort_into_cells(
    ra: np.ndarray, dec: np.ndarray, labels: np.ndarray, grid: tuple[float, float, int, float, float, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort. Returns unit vectors (3, n) and labels in cell order, and where each cell starts."""
    dec_start, per_dec, strips, ra_start, per_ra, columns = grid
    cells = np.empty(ra.size, np.uint32)
    starts = np.zeros(strips * columns + 2, np.uint32)
    for i in range(ra.size):
        east = ra[i] - ra_start
        east -= 360 * math.floor(east / 360)
        strip = min(int((dec[i] - dec_start) * per_dec), strips - 1)
        cells[i] = strip * columns + min(int(east * per_ra), columns - 1)
        starts[cells[i] + 2] += 1
    for cell in range(2, starts.size):
        starts[cell] += starts[cell - 1]
    vectors = np.empty((3, ra.size))
    ordered = np.empty(ra.size, np.uint16)
    for i in range(ra.size):
        place = starts[cells[i] + 1]
        starts[cells[i] + 1] += 1
        vectors[0, place], vectors[1, place], vectors[2, place] = _unit_vector(ra[i], dec[i])
        ordered[place] = labels[i]
    return vectors, ordered, starts


@njit(cache=True, inline="always")
def _unit_vector(ra: float, dec: float) -> tuple[float, float, float]:
    ra, dec = math.radians(ra), math.radians(dec)
    return math.cos(dec) * math.cos(ra), math.cos(dec) * math.sin(ra), math.sin(dec)


@njit(cache=True, inline="always")
def _half_width(dec: float, radius: float, low: float, high: float) -> float:
    """The largest offset in RA that a circle reaches between two declinations. All in radians."""
    if abs(dec) + radius >= math.pi / 2:
        return math.pi
    widest = min(max(math.asin(math.sin(dec) / math.cos(radius)), low), high)
    haversine = (math.sin(radius / 2) ** 2 - math.sin((widest - dec) / 2) ** 2) / (math.cos(dec) * math.cos(widest))
    return 2 * math.asin(math.sqrt(min(max(haversine, 0.0), 1.0)))


@njit(cache=True, nogil=True)
def _count(
    index: tuple[np.ndarray, np.ndarray, np.ndarray],
    grid: tuple[float, float, int, float, float, int],
    centres: np.ndarray,
    edges: np.ndarray,
    order: np.ndarray,
    counts: np.ndarray,
) -> None:
    vectors, labels, starts = index
    dec_start, per_dec, strips, ra_start, per_ra, columns = grid
    n_labels = counts.shape[2]
    tally = np.zeros((edges.shape[1] + 1) * n_labels, np.int64)  # with a ring inside the first edge and beyond the last
    chords = np.empty(1024)
    slots = np.empty(1024, np.int64)
    for centre in order:
        ra, dec = centres[0, centre], centres[1, centre]
        cx, cy, cz = _unit_vector(ra, dec)
        limits = (2 * np.sin(np.radians(edges[centre]) / 2)) ** 2
        radius = math.radians(edges[centre, -1]) + MARGIN
        first = max(math.floor((dec - math.degrees(radius) - dec_start) * per_dec), 0)
        last = min(math.floor((dec + math.degrees(radius) - dec_start) * per_dec), strips - 1)
        tally[:] = 0
        for strip in range(first, last + 1):
            low = math.radians(dec_start + strip / per_dec)
            half = math.degrees(_half_width(math.radians(dec), radius, low, low + math.radians(1 / per_dec)))
            west = (ra - ra_start - half) % 360
            # The second run is the part that wraps past the grid's start, and stops short of the first.
            begin = min(int(west * per_ra), columns - 1)
            wrapped = min(math.floor((west + 2 * half - 360) * per_ra) + 1, begin)
            for left, right in ((begin, min(int((west + 2 * half) * per_ra) + 1, columns)), (0, max(wrapped, 0))):
                stop = np.int64(starts[strip * columns + right])
                for start in range(np.int64(starts[strip * columns + left]), stop, chords.size):
                    # Short loops without branches, which the compiler turns into vector instructions.
                    n = min(chords.size, int(stop - start))
                    x, y, z, kinds = vectors[0][start:], vectors[1][start:], vectors[2][start:], labels[start:]
                    for i in range(n):
                        chords[i] = (x[i] - cx) ** 2 + (y[i] - cy) ** 2 + (z[i] - cz) ** 2
                        slots[i] = kinds[i]
                    for limit in limits:
                        for i in range(n):
                            slots[i] += n_labels * (chords[i] >= limit)
                    for i in range(n):
                        tally[np.uint64(slots[i])] += 1
        for ring in range(counts.shape[1]):
            for label in range(n_labels):
                counts[centre, ring, label] = tally[(ring + 1) * n_labels + label]


def _positions(ra: ArrayLike, dec: ArrayLike, what: str) -> tuple[np.ndarray, np.ndarray]:
    ra, dec = (np.ascontiguousarray(np.ma.filled(np.ma.asarray(angle, float), np.nan)) for angle in (ra, dec))
    if ra.ndim != 1 or ra.shape != dec.shape:
        raise ValueError(f"the {what} need one ra and one dec each, not shapes {ra.shape} and {dec.shape}")
    if ra.size and not (np.isfinite(ra.sum()) and dec.min() >= -90 and dec.max() <= 90):
        bad = np.flatnonzero(~(np.isfinite(ra) & (np.abs(dec) <= 90)))[0]
        raise ValueError(f"one of the {what} is at ra {ra[bad]}, dec {dec[bad]}: give degrees, with dec from -90 to 90")
    return ra, dec


def _grid(ra: np.ndarray, dec: np.ndarray, radius: float) -> tuple[float, float, int, float, float, int]:
    """Where the strips start, strips per degree and their number; then the same for the cells within a strip."""
    seen = np.unique(ra[:: 1 + ra.size // 2000] % 360)  # a sample will do: a stray galaxy joins the last cell
    gaps = np.diff(seen, append=seen[0] + 360)
    ra_start = seen[(gaps.argmax() + 1) % seen.size] - 0.01
    dec_start, height = dec.min(), np.ptp(dec) + 1e-6
    cells = max(ra.size // GALAXIES_PER_CELL, 1)
    strips = int(np.clip(STRIPS_PER_RADIUS * height / max(radius, 1e-6), 1, math.sqrt(cells)))
    columns = cells // strips
    return float(dec_start), strips / height, strips, float(ra_start), columns / (360.02 - gaps.max()), columns


def count_in_annuli(
    ra: ArrayLike,
    dec: ArrayLike,
    labels: ArrayLike,
    centre_ra: ArrayLike,
    centre_dec: ArrayLike,
    edges: ArrayLike,
    *,
    n_labels: int | None = None,
) -> np.ndarray:
    """Count the galaxies of each label in annuli around each centre.

    Parameters
    ----------
    ra, dec : array
        The galaxies, in degrees.
    labels : array of int
        A small integer for each galaxy, from 0.
    centre_ra, centre_dec : array
        The centres, in degrees.
    edges : array, (centres, annuli + 1) or (annuli + 1,)
        Angular radii in degrees, rising. An annulus holds its inner edge and not its outer one.
    n_labels : int, optional
        The length of the last axis; by default one more than the largest label.

    Returns
    -------
    array of int, (centres, annuli, labels)
    """
    ra, dec = _positions(ra, dec, "galaxies")
    centres = np.stack(_positions(centre_ra, centre_dec, "centres"))
    labels, edges = np.asarray(labels), np.asarray(edges, float)
    if labels.shape != ra.shape or (labels.size and labels.dtype.kind not in "biu"):
        raise ValueError(f"labels must be {ra.size} integers, one a galaxy, not {labels.shape} of {labels.dtype}")
    smallest, largest = int(labels.min(initial=0)), int(labels.max(initial=0))
    n_labels = min(largest + 1 if n_labels is None else n_labels, MAX_LABELS)
    if smallest < 0 or largest >= n_labels:
        raise ValueError(f"labels run from {smallest} to {largest}, outside 0 to {n_labels - 1}")
    if edges.ndim == 0 or edges.shape[-1] < 2 or edges.shape[:-1] not in ((), centres.shape[1:]):
        raise ValueError(
            f"edges has shape {edges.shape}: give two or more radii for each of {centres.shape[1]} centres"
        )
    if not (np.all((edges >= 0) & (edges <= 180)) and np.all(np.diff(edges) >= 0)):
        raise ValueError(f"edges must rise, from 0 to 180 degrees; these span {edges.min()} to {edges.max()}")
    edges = np.array(np.broadcast_to(edges, (centres.shape[1], edges.shape[-1])), order="C")
    counts = np.zeros((len(edges), edges.shape[1] - 1, n_labels), np.int64)
    if ra.size and len(edges):
        radius = float(np.median(edges[:, -1]))
        grid = _grid(ra, dec, radius)
        order = np.lexsort((centres[0], centres[1] // (8 * radius + 1e-6)))  # neighbours in turn share the CPU's cache
        _count(_sort_into_cells(ra, dec, labels.astype(np.uint16), grid), grid, centres, edges, order, counts)
    return counts
