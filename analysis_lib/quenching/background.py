"""Statistical background subtraction (Paper II, Section 4.1): what lies around hosts, less what lies anywhere."""

from typing import NamedTuple

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from analysis_lib.quenching.apertures import Sky, angular_edges, annulus_areas
from analysis_lib.quenching.centrals import find_centrals
from analysis_lib.quenching.counts import count_in_annuli
from analysis_lib.quenching.footprint import Footprint
from analysis_lib.quenching.fraction import MASS_EDGES, RADII, Stack, checked_mass_edges
from analysis_lib.quenching.labels import BRIGHT_LIMIT, Labeller

SLICE_WIDTH = 0.05  # in ln(redshift): a host is within 0.02 dex in mass of its slice's centre
SURROUNDINGS = 2000.0  # kpc; the ring from the last annulus out to here measures the local background


def _slices(redshift: ArrayLike) -> np.ndarray:
    return np.round(np.log(np.asarray(redshift, float)) / SLICE_WIDTH).astype(int)


class _Slice(NamedTuple):
    density: np.ndarray  # galaxies per square degree, (bins, classes)
    residuals: np.ndarray  # the excess in each random aperture, (apertures, annuli, bins, classes)
    response: np.ndarray


class Background:
    """Random apertures in the footprint, in thin slices of redshift, labelled just as a host's aperture will be.

    Parameters
    ----------
    photometry : Table
        With `ra`, `dec` (degrees) and the labeller's bands.
    redshifts : array
        Those of the hosts to come.
    mass_edges, radii : array
        The edges of the bins in log10(Msun), and of the annuli in proper kpc.
    local : bool
        Also subtract the excess seen around each aperture, out to 2 Mpc. This removes most of the galaxies that
        cluster with a host without being its satellites, and slow changes in depth across the survey.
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
        local: bool = True,
        n_random: int = 300,
        seed: int = 0,
    ) -> None:
        self.footprint, self.labeller, self.r_limit, self.local = footprint, labeller, r_limit, local
        self.mass_edges, self.radii = checked_mass_edges(mass_edges), np.asarray(radii, float)
        sky, self._slices = self._sky(photometry), {}
        for k in np.unique(_slices(redshifts)):
            rng, redshift = np.random.default_rng([seed, abs(k)]), np.exp(k * SLICE_WIDTH)
            counts, areas, _ = self._count(sky, *footprint.random_points(n_random, rng), np.full(n_random, redshift))
            density = counts.sum(axis=(0, 1)) / areas.sum()
            residuals = counts[:, :-1] - self._expected(counts, areas, density)
            self._slices[k] = _Slice(density, residuals, labeller.response(redshift, self.mass_edges, r_limit, rng))

    def _sky(self, photometry: Table, without: ArrayLike = ()) -> Sky:
        r = np.asarray(photometry["r"])
        keep = (r > BRIGHT_LIMIT) & (r < self.r_limit)
        keep[np.asarray(without, int)] = False
        return Sky(photometry, self.labeller.population.bands, keep)

    def _count(self, sky: Sky, ra: np.ndarray, dec: np.ndarray, redshift: np.ndarray) -> tuple[np.ndarray, ...]:
        """For centres in one slice: counts (centres, annuli, bins, classes), observed areas and observed fractions."""
        edges, n_bins = angular_edges([*self.radii, SURROUNDINGS], redshift), len(self.mass_edges) - 1
        galaxies = sky.near(ra, dec, edges[:, -1])
        rows, quenched, log_mass = self.labeller(galaxies, np.exp(_slices(redshift[0]) * SLICE_WIDTH))
        labels = 2 * np.searchsorted(self.mass_edges, log_mass) + quenched  # with a bin below and a bin above
        counts = count_in_annuli(
            galaxies["ra"][rows], galaxies["dec"][rows], labels, ra, dec, edges, n_labels=2 * n_bins + 4
        )
        covered = self.footprint.annulus_coverage(ra, dec, edges)
        return counts.reshape(len(ra), -1, n_bins + 2, 2)[:, :, 1:-1], covered * annulus_areas(edges), covered

    def _expected(self, counts: np.ndarray, areas: np.ndarray, density: np.ndarray) -> np.ndarray:
        areas = areas[..., None, None]
        if self.local:  # a ring that is mostly off the survey is trusted only in part
            trusted = np.maximum(areas[:, -1:], areas[:, :-1].sum(axis=1, keepdims=True)) + 1e-12
            density = density + (counts[:, -1:] - density * areas[:, -1:]) / trusted
        return density * areas[:, :-1]

    def _empty_stack(self, redshifts: ArrayLike) -> Stack:
        """The noise and response that hosts at these redshifts have."""
        slices, hosts = np.unique(_slices(redshifts), return_counts=True)
        if unmeasured := set(slices) - set(self._slices):
            raise ValueError(
                f"no random apertures were drawn near redshift {np.exp(min(unmeasured) * SLICE_WIDTH):.3f}"
            )
        hosts = hosts[:, None] * self._complete(slices)
        _, residuals, responses = zip(*(self._slices[k] for k in slices), strict=True)
        noise = np.concatenate([r * np.sqrt(n / len(r))[:, None] for r, n in zip(residuals, hosts, strict=True)])
        response = np.einsum("sb,sbij->bij", hosts / np.maximum(hosts.sum(axis=0), 1), responses)
        zeros, census = np.zeros(noise.shape[1:]), self.labeller.population.census(self.mass_edges)
        return Stack(self.mass_edges, self.radii, hosts.sum(axis=0), zeros, zeros, noise, response, census)

    def _complete(self, slices: np.ndarray) -> np.ndarray:
        return self.labeller.complete(np.exp(slices * SLICE_WIDTH), self.mass_edges, self.r_limit)

    def subtract(self, photometry: Table, hosts: Table) -> Stack:
        """Count around `hosts` (`ra`, `dec`, `redshift`, `log_halo_mass`), leaving out their centrals.

        Each mass bin takes only the hosts near enough to be complete in it.
        """
        ra, dec, redshift = (np.asarray(hosts[name], float) for name in ("ra", "dec", "redshift"))
        stack, slices = self._empty_stack(redshift), _slices(redshift)
        centrals = find_centrals(photometry, hosts, self.labeller)
        sky, complete = self._sky(photometry, without=centrals[centrals >= 0]), self._complete(slices)
        counts, expected = np.zeros((2, *stack.counts.shape))
        observed = np.zeros(stack.counts.shape[:2])
        for k in np.unique(slices):
            rows = slices == k
            found, areas, covered = self._count(sky, ra[rows], dec[rows], redshift[rows])
            counts += np.einsum("habc,hb->abc", found[:, :-1], complete[rows])
            expected += np.einsum("habc,hb->abc", self._expected(found, areas, self._slices[k].density), complete[rows])
            observed += covered[:, :-1].T @ complete[rows]
        scale = (stack.n_hosts / np.maximum(observed, 0.05))[..., None]  # makes up each annulus's unobserved part
        return stack._replace(counts=counts * scale, background=expected * scale, noise=stack.noise * scale)
