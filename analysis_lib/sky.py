"""The one index of positions on the sky: which points lie near which, exactly on the sphere.

The sky is cut into thin strips of declination, and each strip into cells of right ascension. A circle covers one run of
cells in each strip (two across RA = 0), and the points of a run lie side by side in memory. Chords between unit vectors
then decide what is inside, so there is no flat-sky approximation.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from analysis_lib.compiled import kernel

POINTS_PER_CELL = 2
STRIPS_PER_RADIUS = 6
MARGIN = 1e-7  # radians added to a circle when choosing cells, against rounding


class Grid(NamedTuple):
    """Where the strips and their cells start, how many there are to a degree, and how many in all."""

    dec_start: float
    per_dec: float
    strips: int
    ra_start: float
    per_ra: float
    columns: int


class Pairs(NamedTuple):
    """For each pair: the row of the `centre`, the `row` of the indexed point, and their `separation` in degrees."""

    centre: np.ndarray
    row: np.ndarray
    separation: np.ndarray


def as_positions(ra: ArrayLike, dec: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """RA and Dec as arrays of floats, and whether each is a place on the sky."""
    ra, dec = (np.ascontiguousarray(np.ma.filled(np.ma.asarray(angle, float), np.nan)) for angle in (ra, dec))
    if ra.ndim != 1 or ra.shape != dec.shape:
        raise ValueError(f"positions need one ra and one dec each, not shapes {ra.shape} and {dec.shape}")
    return ra, dec, np.isfinite(ra) & (np.abs(dec) <= 90)


def _grid(ra: np.ndarray, dec: np.ndarray, radius: float) -> Grid:
    if not ra.size:
        return Grid(0.0, 1.0, 1, 0.0, 1.0, 1)
    seen = np.unique(ra[:: 1 + ra.size // 2000] % 360)  # a sample will do: a stray point joins the last cell
    gaps = np.diff(seen, append=seen[0] + 360)
    ra_start = seen[(gaps.argmax() + 1) % seen.size] - 0.01
    width, height = 360.02 - gaps.max(), np.ptp(dec) + 1e-6
    cells = max(ra.size // POINTS_PER_CELL, 1)
    strips = int(np.clip(STRIPS_PER_RADIUS * height / max(radius, 1e-6), 1, math.sqrt(cells)))
    columns = cells // strips
    return Grid(float(dec.min()), strips / height, strips, float(ra_start), columns / width, columns)


@kernel(inline="always")
def unit_vector(ra: float, dec: float) -> tuple[float, float, float]:
    """The point on the unit sphere at a position in degrees."""
    ra, dec = math.radians(ra), math.radians(dec)
    return math.cos(dec) * math.cos(ra), math.cos(dec) * math.sin(ra), math.sin(dec)


@kernel
def _sort_into_cells(ra: np.ndarray, dec: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort. Returns the unit vectors (3, n) and the rows in cell order, and where each cell starts."""
    cells = np.empty(ra.size, np.uint32)
    starts = np.zeros(grid.strips * grid.columns + 2, np.uint32)
    for i in range(ra.size):
        east = ra[i] - grid.ra_start
        east -= 360 * math.floor(east / 360)
        strip = min(int((dec[i] - grid.dec_start) * grid.per_dec), grid.strips - 1)
        cells[i] = strip * grid.columns + min(int(east * grid.per_ra), grid.columns - 1)
        starts[cells[i] + 2] += 1
    for cell in range(2, starts.size):
        starts[cell] += starts[cell - 1]
    vectors = np.empty((3, ra.size))
    rows = np.empty(ra.size, np.uint32)
    for i in range(ra.size):
        place = starts[cells[i] + 1]
        starts[cells[i] + 1] += 1
        rows[place] = i
    for place in range(ra.size):  # apart from the sines, so that many of these far reads are under way at once
        vectors[0, place], vectors[1, place] = ra[rows[place]], dec[rows[place]]
    for place in range(ra.size):
        vectors[0, place], vectors[1, place], vectors[2, place] = unit_vector(vectors[0, place], vectors[1, place])
    return vectors, rows, starts


@kernel(inline="always")
def _half_width(dec: float, radius: float, low: float, high: float) -> float:
    """The largest offset in RA that a circle reaches between two declinations. All in radians."""
    if abs(dec) + radius >= math.pi / 2:
        return math.pi
    widest = min(max(math.asin(math.sin(dec) / math.cos(radius)), low), high)
    haversine = (math.sin(radius / 2) ** 2 - math.sin((widest - dec) / 2) ** 2) / (math.cos(dec) * math.cos(widest))
    return 2 * math.asin(math.sqrt(min(max(haversine, 0.0), 1.0)))


@kernel
def runs_in_circle(grid: Grid, starts: np.ndarray, ra: float, dec: float, radius: float) -> np.ndarray:
    """The start and stop, in cell order, of each run of points that may lie in a circle (degrees): (runs, 2)."""
    radius += math.degrees(MARGIN)
    first = max(math.floor((dec - radius - grid.dec_start) * grid.per_dec), 0)
    last = min(math.floor((dec + radius - grid.dec_start) * grid.per_dec), grid.strips - 1)
    runs = np.empty((2 * max(last + 1 - first, 0), 2), np.int64)
    n = 0
    for strip in range(first, last + 1):
        low = math.radians(grid.dec_start + strip / grid.per_dec)
        high = low + math.radians(1 / grid.per_dec)
        half = math.degrees(_half_width(math.radians(dec), math.radians(radius), low, high))
        west = (ra - grid.ra_start - half) % 360
        east = west + 2 * half
        begin = min(int(west * grid.per_ra), grid.columns - 1)
        end = min(int(east * grid.per_ra) + 1, grid.columns)
        # The second run is the part that wraps past the grid's start, and stops short of the first.
        wrapped = min(math.floor((east - 360) * grid.per_ra) + 1, begin)
        for left, right in ((begin, end), (0, wrapped)):
            if right > left:
                runs[n, 0] = starts[strip * grid.columns + left]
                runs[n, 1] = starts[strip * grid.columns + right]
                n += 1
    return runs[:n]


@kernel
def _pairs(
    grid: Grid, starts: np.ndarray, vectors: np.ndarray, ra: np.ndarray, dec: np.ndarray, radius: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The number of points in each circle; and each one's place in cell order, and squared chord to the centre."""
    room = 0
    for k in range(ra.size):
        for run in runs_in_circle(grid, starts, ra[k], dec[k], radius[k]):
            room += run[1] - run[0]
    numbers, places, chords = np.zeros(ra.size, np.int64), np.empty(room, np.int64), np.empty(room)
    n = 0
    for k in range(ra.size):
        x, y, z = unit_vector(ra[k], dec[k])
        limit = (2 * math.sin(math.radians(radius[k]) / 2)) ** 2
        before = n
        for run in runs_in_circle(grid, starts, ra[k], dec[k], radius[k]):
            for i in range(run[0], run[1]):
                places[n] = i
                chords[n] = (vectors[0, i] - x) ** 2 + (vectors[1, i] - y) ** 2 + (vectors[2, i] - z) ** 2
                n += chords[n] <= limit  # a point outside is overwritten by the next
        numbers[k] = n - before
    return numbers, places[:n], chords[:n]


class SkyIndex:
    """Points on the sky, filed so that those near any place are quickly found.

    Parameters
    ----------
    ra, dec : array
        In degrees. A row with no valid position is never found.
    typical_radius : float
        That of the searches to come, in degrees. It affects only their speed.

    Attributes
    ----------
    vectors, rows : array
        The points' unit vectors (3, n) in cell order, and their rows in `ra` and `dec`.
    """

    def __init__(self, ra: ArrayLike, dec: ArrayLike, *, typical_radius: float = 0.1) -> None:
        ra, dec, placed = as_positions(ra, dec)
        if not placed.all():
            ra, dec = ra[placed], dec[placed]
        self.grid = _grid(ra, dec, typical_radius)
        self.vectors, self.rows, self.starts = _sort_into_cells(ra, dec, self.grid)
        if not placed.all():
            self.rows = np.flatnonzero(placed).astype(np.uint32)[self.rows]

    def within(self, ra: ArrayLike, dec: ArrayLike, radius: ArrayLike) -> Pairs:
        """Every pair of a centre and a point at most `radius` from it, in order of centre.

        All are in degrees, and `radius` is one number or one for each centre. A centre with a NaN has no pairs.
        """
        ra, dec, placed = as_positions(ra, dec)
        radius = np.minimum(np.broadcast_to(np.asarray(radius, float), ra.shape), 180)
        usable = np.flatnonzero(placed & (radius >= 0))
        numbers, places, chords = _pairs(self.grid, self.starts, self.vectors, ra[usable], dec[usable], radius[usable])
        separation = np.degrees(2 * np.arcsin(np.minimum(np.sqrt(chords) / 2, 1)))
        return Pairs(usable.repeat(numbers), self.rows[places].astype(np.intp), separation)

    def nearest(self, ra: ArrayLike, dec: ArrayLike, radius: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The row of the nearest point within `radius` of each centre, or -1; and its separation, or inf (degrees)."""
        pairs = self.within(ra, dec, radius)
        best = lowest_of_each(pairs.centre, pairs.separation)
        rows, separation = np.full(np.size(ra), -1), np.full(np.size(ra), np.inf)
        rows[pairs.centre[best]] = pairs.row[best]
        separation[pairs.centre[best]] = pairs.separation[best]
        return rows, separation


def lowest_of_each(centre: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Among pairs, the index of the one of lowest `cost` for each centre that has any."""
    order = np.lexsort((cost, centre))
    return order[np.unique(centre[order], return_index=True)[1]]
