"""Count galaxies in annuli, exactly on the sphere."""

import numpy as np
from numpy.typing import ArrayLike

from analysis_lib.compiled import kernel
from analysis_lib.sky import Grid, SkyIndex, as_positions, runs_in_circle, unit_vector

MAX_LABELS = 2**16


@kernel
def _count(
    grid: Grid,
    starts: np.ndarray,
    vectors: np.ndarray,
    labels: np.ndarray,
    centres: np.ndarray,
    reach: np.ndarray,
    limits: np.ndarray,
    order: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill `counts` from the parts of a `SkyIndex`, with `labels` in its order.

    Each centre has the `limits` of its rings as squared chords, and the last one's `reach` in degrees.
    """
    n_labels = counts.shape[2]
    tally = np.empty((limits.shape[1] + 1) * n_labels, np.int64)  # with a ring inside the first and beyond the last
    chords = np.empty(1024)
    slots = np.empty(1024, np.int64)
    for centre in order:
        ra, dec = centres[0, centre], centres[1, centre]
        cx, cy, cz = unit_vector(ra, dec)
        tally[:] = 0
        for run in runs_in_circle(grid, starts, ra, dec, reach[centre]):
            for start in range(run[0], run[1], chords.size):
                # Short loops without branches, which the compiler turns into vector instructions.
                n = min(chords.size, run[1] - start)
                x, y, z, kinds = vectors[0][start:], vectors[1][start:], vectors[2][start:], labels[start:]
                for i in range(n):
                    chords[i] = (x[i] - cx) ** 2 + (y[i] - cy) ** 2 + (z[i] - cz) ** 2
                    slots[i] = kinds[i]
                for limit in limits[centre]:
                    for i in range(n):
                        slots[i] += n_labels * (chords[i] >= limit)
                for i in range(n):
                    tally[np.uint64(slots[i])] += 1
        for ring in range(counts.shape[1]):
            for label in range(n_labels):
                counts[centre, ring, label] = tally[(ring + 1) * n_labels + label]


def _positions(ra: ArrayLike, dec: ArrayLike, what: str) -> tuple[np.ndarray, np.ndarray]:
    ra, dec, placed = as_positions(ra, dec)
    if not placed.all():
        bad = placed.argmin()
        raise ValueError(f"one of the {what} is at ra {ra[bad]}, dec {dec[bad]}: give degrees, with dec from -90 to 90")
    return ra, dec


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
        index = SkyIndex(ra, dec, typical_radius=radius)
        labels = labels.astype(np.uint16)[index.rows]
        order = np.lexsort((centres[0], centres[1] // (8 * radius + 1e-6)))  # neighbours in turn share the CPU's cache
        limits = (2 * np.sin(np.radians(edges) / 2)) ** 2
        _count(index.grid, index.starts, index.vectors, labels, centres, edges[:, -1].copy(), limits, order, counts)
    return counts
