"""Statistical background subtraction (Paper II, Section 4.1): what lies around hosts, less what lies anywhere."""

from typing import NamedTuple

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from analysis_lib.quenching.apertures import (
    angular_edges,
    annulus_areas,
    halo_radius,
    neighbours_satellites,
    points_in_annuli,
    usual_within,
    with_nearest_host,
)
from analysis_lib.quenching.bins import MASS_EDGES, RADII, checked_mass_edges, finer_mass_edges, finer_radii
from analysis_lib.quenching.centrals import find_centrals
from analysis_lib.quenching.footprint import Footprint
from analysis_lib.quenching.labels import Labeller
from analysis_lib.quenching.stack import Slice, Stack
from analysis_lib.quenching.weights import Cells, Response, make_weights, sum_by
from analysis_lib.sky import Pairs, SkyIndex
from analysis_lib.threads import thread_map

SLICE_WIDTH = 0.1  # in ln(redshift): a host is within 0.04 dex in mass of its slice's centre
SURROUNDINGS = 2000.0  # kpc; the ring from the last annulus out to here measures the local background
N_RANDOM = 300  # places in each slice; those nearer than redshift 0.05, whose apertures are large, get fewer
POINTS_PER_RING = 48  # at which the footprint is looked up
PAIRS_AT_ONCE = 2e6
LEAST_OPEN_SKY = 0.25  # the area beyond the hosts' haloes, over that inside them


def _slices(redshift: ArrayLike) -> np.ndarray:
    return np.round(np.log(np.asarray(redshift, float)) / SLICE_WIDTH).astype(int)


class _Random(NamedTuple):
    """What is known of one slice of redshift before any host is looked at."""

    weights: np.ndarray  # (cells + 1, sums)
    response: Response
    density: np.ndarray  # each sum per square degree
    noise: np.ndarray  # the excess around random places, (places, rings, sums)


class Background:
    """Weights for each thin slice of redshift, and their sums around random places in the footprint.

    The excess seen around each aperture, out to 2 Mpc, is subtracted too. That removes many of the galaxies that
    cluster with a host without being its satellites, and slow changes in the density across the survey.

    Parameters
    ----------
    photometry : Table
        With `ra`, `dec` (degrees) and the labeller's bands. It must be complete to `r_limit` all over the footprint.
    redshifts : array
        Those of the hosts to come.
    mass_edges, radii : array
        The edges of the bins in log10(Msun), and of the annuli in proper kpc.
    avoid : Table, optional
        Hosts whose haloes are not background. This matters if the photometry covers only cones around them.
    """

    def __init__(
        self,
        photometry: Table,
        footprint: Footprint,
        labeller: Labeller,
        redshifts: ArrayLike,
        *,
        r_limit: float = 21.5,
        mass_edges: ArrayLike = MASS_EDGES,
        radii: ArrayLike = RADII,
        avoid: Table | None = None,
        seed: int = 0,
    ) -> None:
        self.footprint = footprint
        self.labeller = labeller
        self.r_limit = r_limit
        self.mass_edges = checked_mass_edges(mass_edges)
        self.radii = finer_radii(radii)
        self.cells = Cells(labeller, np.asarray(redshifts, float), r_limit)
        self._rings = np.append(self.radii, max(SURROUNDINGS, 1.5 * self.radii[-1]))
        self._haloes = np.empty((3, 0))  # RA, Dec and radius, in degrees
        if avoid is not None:
            reach = halo_radius(avoid["log_halo_mass"]) * angular_edges([1], avoid["redshift"])[:, 0]
            self._haloes = np.array([avoid["ra"], avoid["dec"], reach], float)
        self.open_area = self._open_area()

        ra, dec, cells = self._candidates(photometry)
        per_cell = self.cells.smoothed(self.cells.histogram(cells), 0.8) / footprint.area
        index = SkyIndex(ra, dec, typical_radius=0.4)
        cells[index.within(*self._haloes).row] = self.cells.size  # off the grid, where the weights are zero
        open_sky = self.cells.histogram(cells) / self.open_area

        def random_places(k: int) -> _Random:
            rng = np.random.default_rng([seed, abs(k)])
            redshift = np.exp(k * SLICE_WIDTH)
            edges = finer_mass_edges(self.mass_edges)
            own_seed = int(rng.integers(2**30))
            weights, response = make_weights(labeller, self.cells, per_cell, redshift, edges, own_seed)
            density = open_sky @ weights[:-1]
            n = int(N_RANDOM * np.clip(redshift / 0.05, 0.3, 1))
            noise = self._noise(index, cells, weights, density, np.full(n, redshift), rng)
            return _Random(weights, response, density, noise)

        slices = np.unique(_slices(redshifts))
        self._slices = dict(zip(slices, thread_map(random_places, slices), strict=True))

    def weights(self, galaxies: Table, redshift: float) -> np.ndarray:
        """Each galaxy's weights for a host at `redshift`: (galaxies, bins of `finer_mass_edges`, classes)."""
        random = self._slice(_slices(redshift).item())
        n_kinds = len(random.response.visible)
        return random.weights[self.cells.of_catalogue(galaxies), :n_kinds].reshape(len(galaxies), -1, 2)

    def subtract(self, photometry: Table, hosts: Table) -> Stack:
        """Sum the weights around `hosts` (`ra`, `dec`, `redshift`, `log_halo_mass`), and take off the background.

        Centrals are left out. Where hosts overlap, each place counts only for the host that is nearest in kpc.
        """
        ra, dec, redshift = (np.asarray(hosts[name], float) for name in ("ra", "dec", "redshift"))
        edges = angular_edges(self._rings, redshift)
        centrals = find_centrals(photometry, hosts, self.labeller)
        *positions, cells = self._candidates(photometry, without=centrals[centrals >= 0])
        pairs = with_nearest_host(SkyIndex(*positions, typical_radius=0.4), ra, dec, edges[:, -1])
        covered, crowding = self._own_sky(hosts, edges)
        areas = covered * annulus_areas(edges)

        slices = []
        for k in np.unique(_slices(redshift)):
            random = self._slice(k)
            rows = _slices(redshift) == k
            chosen = rows[pairs.centre]
            renumbered = (np.cumsum(rows) - 1)[pairs.centre[chosen]]
            own = Pairs(renumbered, pairs.row[chosen], pairs.separation[chosen])
            sums = self._sums(own, cells, random.weights, edges[rows])
            excess = self._excess(sums, areas[rows], random.density)
            inner = np.s_[rows, :-1]
            slices.append(
                Slice(np.flatnonzero(rows), excess, covered[inner], crowding[inner], random.noise, random.response)
            )

        # Without a local ring, a host leans on the survey's mean, which has an error of its own.
        leaning = areas[:, :-1].T @ (1 - self._trust(areas)) / self.open_area
        log_halo_mass = np.asarray(hosts["log_halo_mass"], float)
        return Stack(self.mass_edges, self.radii, log_halo_mass, centrals >= 0, slices, leaning, self.labeller)

    def _slice(self, k: int) -> _Random:
        if k not in self._slices:
            raise ValueError(f"no random apertures were drawn near redshift {np.exp(k * SLICE_WIDTH):.3f}")
        return self._slices[k]

    def _candidates(self, photometry: Table, without: ArrayLike = ()) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """RA, Dec and cell of the galaxies that could be satellites."""
        cells = self.cells.of_catalogue(photometry)
        cells[np.asarray(without, int)] = self.cells.size
        rows = np.flatnonzero(cells < self.cells.size)
        return np.asarray(photometry["ra"]).take(rows), np.asarray(photometry["dec"]).take(rows), cells.take(rows)

    def _haloes_at(self, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
        """The number of avoided haloes that cover each position."""
        pairs = SkyIndex(ra.ravel(), dec.ravel()).within(*self._haloes)
        return np.bincount(pairs.row, minlength=ra.size).reshape(ra.shape)

    def _open_area(self) -> float:
        """The footprint beyond the avoided haloes, in square degrees."""
        ra, dec, reach = self._haloes
        edges = np.column_stack([0 * reach, reach])
        points = points_in_annuli(ra, dec, edges, 10 * POINTS_PER_RING)
        shares = self.footprint.coverage(*points) / self._haloes_at(*points).clip(1)
        inside = float(np.sum(shares.mean(axis=-1) * annulus_areas(edges)))
        outside = self.footprint.area - inside
        if outside < LEAST_OPEN_SKY * inside:
            raise ValueError(
                f"the photometry covers {inside:.2f} square degrees inside the hosts' haloes but only "
                f"{max(outside, 0):.2f} beyond them, too little to measure the background: give wider cones (the "
                f"median halo is {60 * np.median(reach):.0f} arcmin in radius, and twice that is ample), or some "
                "fields without hosts"
            )
        return outside

    def _own_sky(self, hosts: Table, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The share of each ring that was observed and is nearer to no other host, and its crowding: (hosts, rings)."""
        ra, dec = np.asarray(hosts["ra"], float), np.asarray(hosts["dec"], float)
        points = points_in_annuli(ra, dec, edges, POINTS_PER_RING)
        index = SkyIndex(points[0].ravel(), points[1].ravel())
        pairs = with_nearest_host(index, ra, dec, edges[:, -1])
        owner = np.full(points[0].shape, -1)
        owner.flat[pairs.row] = pairs.centre
        counted = self.footprint.coverage(*points) * (owner == np.arange(len(ra))[:, None, None])
        others = neighbours_satellites(index, owner.ravel(), hosts).reshape(owner.shape)
        others = np.sum(others * counted, axis=-1) / (counted.sum(axis=-1) + 1e-12)
        own = np.diff(usual_within(self._rings, np.asarray(hosts["log_halo_mass"])[:, None])) / annulus_areas(edges)
        return counted.mean(axis=-1), 1 + others / own

    def _sums(self, pairs: Pairs, cells: np.ndarray, weights: np.ndarray, edges: np.ndarray) -> np.ndarray:
        """The sums of weights in each ring around each centre: (centres, rings, sums)."""
        kpc = pairs.separation * (self._rings[-1] / edges[:, -1])[pairs.centre]
        ring = np.searchsorted(self._rings[:-1], kpc, side="right")  # 0 is inside the first edge
        n = len(self._rings)
        sums = sum_by(pairs.centre * n + ring, cells[pairs.row], weights, len(edges) * n)
        return sums.reshape(len(edges), n, -1)[:, 1:]

    def _trust(self, areas: np.ndarray) -> np.ndarray:
        """How far each centre's outermost ring can stand for its background: in full, unless it is mostly unseen."""
        return np.minimum(areas[:, -1] / (areas[:, :-1].sum(axis=1) + 1e-12), 1)

    def _excess(self, sums: np.ndarray, areas: np.ndarray, density: np.ndarray) -> np.ndarray:
        """The `sums` less the background, in all rings but the outermost."""
        excess = sums - areas[..., None] * density
        local_excess = excess[:, -1] * (self._trust(areas) / (areas[:, -1] + 1e-12))[:, None]
        return excess[:, :-1] - areas[:, :-1, None] * local_excess[:, None]

    def _noise(
        self,
        index: SkyIndex,
        cells: np.ndarray,
        weights: np.ndarray,
        density: np.ndarray,
        redshift: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """The excess around a random place for each `redshift`, scaled to rings that are wholly observed."""
        ra, dec = self.footprint.random_points(6 * len(redshift), rng)
        rows = np.argsort(self._haloes_at(ra, dec), kind="stable")[: len(redshift)]
        ra, dec = ra[rows], dec[rows]
        edges = angular_edges(self._rings, redshift)
        points = points_in_annuli(ra, dec, edges, POINTS_PER_RING)
        covered = np.mean(self.footprint.coverage(*points) * (self._haloes_at(*points) == 0), axis=-1)
        areas = covered * annulus_areas(edges)
        n_parts = 1 + int(annulus_areas(edges).sum() * len(cells) / self.footprint.area / PAIRS_AT_ONCE)
        sums = []
        for part in np.array_split(np.arange(len(ra)), min(n_parts, len(ra))):
            pairs = index.within(ra[part], dec[part], edges[part, -1])
            sums.append(self._sums(pairs, cells, weights, edges[part]))
        excess = self._excess(np.concatenate(sums), areas, density)
        return excess / np.sqrt(covered[:, :-1].mean(axis=0) + 1e-6)[:, None]
