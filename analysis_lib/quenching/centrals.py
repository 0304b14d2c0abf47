"""Find each group's central galaxy, which must not be counted as a satellite."""

import numpy as np
from astropy.table import Table
from scipy.spatial import KDTree

from analysis_lib.cosmology import distance_modulus, kpc_per_arcsec, unit_vectors
from analysis_lib.quenching.labels import Labeller

SEARCH_RADIUS = 300.0  # kpc
MIN_SHARE = 0.6  # of hosts with a candidate; chance alone gives one to about a third


def find_centrals(photometry: Table, hosts: Table, labeller: Labeller) -> np.ndarray:
    """The row of `photometry` that is each host's central, or -1.

    A catalogued group centre can be well away from its central. The central is taken to be the most massive galaxy
    nearby whose colours suit the host's redshift, with a handicap of 0.4 dex for each factor of ten in distance.
    If most hosts have no such galaxy, the catalogue is taken to hold no centrals.
    """
    redshift = np.asarray(hosts["redshift"], float)
    lightest = np.minimum(np.asarray(hosts["log_halo_mass"]) - 2.3, 10.4)
    faintest = distance_modulus(redshift) + 4.65 - 2.5 * (lightest - 0.8)  # at a mass-to-light ratio of 6
    bright = np.flatnonzero(np.asarray(photometry["r"]) < faintest.max())
    galaxies = unit_vectors(photometry["ra"][bright], photometry["dec"][bright])
    centres, kpc_per_radian = unit_vectors(hosts["ra"], hosts["dec"]), kpc_per_arcsec(redshift) * np.degrees(3600)
    found = KDTree(galaxies, balanced_tree=False).query_ball_point(centres, SEARCH_RADIUS / kpc_per_radian)
    host, galaxy = np.repeat(np.arange(len(hosts)), list(map(len, found))), np.concatenate(list(found)).astype(int)
    rows, _, log_mass = labeller(photometry[bright[galaxy]], redshift[host])
    host, galaxy = host[rows], galaxy[rows]
    distance = np.linalg.norm(galaxies[galaxy] - centres[host], axis=1) * kpc_per_radian[host]
    best_first = np.argsort(0.4 * np.log10(distance + 5) - log_mass)
    best_first = best_first[log_mass[best_first] > lightest[host[best_first]]]
    with_central, first = np.unique(host[best_first], return_index=True)
    centrals = np.full(len(hosts), -1)
    if len(with_central) >= MIN_SHARE * len(hosts):
        centrals[with_central] = bright[galaxy[best_first[first]]]
    return centrals
