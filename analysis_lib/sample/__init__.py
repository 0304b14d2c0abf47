"""Choosing dwarfs, and weighting them so that a magnitude-limited survey stands for a volume of space."""

from analysis_lib.sample.cuts import apply_cuts, catalog_cuts, correct_masses, magnitude_limits, z_max_cuts
from analysis_lib.sample.environment import nearest_neighbour
from analysis_lib.sample.mass_functions import PANTER_2007, WRIGHT_2017, binned_schechter, mass_function, schechter
from analysis_lib.sample.photometry import Spectrum, filter_curve, synthetic_magnitude
from analysis_lib.sample.templates import fit_templates, template_fluxes, template_spectra
from analysis_lib.sample.volumes import TRACK_REDSHIFTS, magnitude_tracks, maximum_redshift, volume_weights

__all__ = [
    "PANTER_2007",
    "TRACK_REDSHIFTS",
    "WRIGHT_2017",
    "Spectrum",
    "apply_cuts",
    "binned_schechter",
    "catalog_cuts",
    "correct_masses",
    "filter_curve",
    "fit_templates",
    "magnitude_limits",
    "magnitude_tracks",
    "mass_function",
    "maximum_redshift",
    "nearest_neighbour",
    "schechter",
    "synthetic_magnitude",
    "template_fluxes",
    "template_spectra",
    "volume_weights",
    "z_max_cuts",
]
