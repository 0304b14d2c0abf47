"""The quenched fraction of satellites, from photometry alone (Paper II)."""

from analysis_lib.quenching.apertures import angular_edges, annulus_areas
from analysis_lib.quenching.background import Background
from analysis_lib.quenching.bins import MASS_EDGES, RADII
from analysis_lib.quenching.centrals import find_centrals
from analysis_lib.quenching.classifier import Classifier, bands_of, colours_of, feature_matrix, is_quenched
from analysis_lib.quenching.counts import count_in_annuli
from analysis_lib.quenching.footprint import Footprint
from analysis_lib.quenching.fraction import (
    Satellites,
    fraction_table,
    mass_function,
    quenched_fraction,
    spectroscopic_fraction,
    upturn_probability,
)
from analysis_lib.quenching.labels import Labeller
from analysis_lib.quenching.masses import MagnitudeMass
from analysis_lib.quenching.networks import cross_validate, train_balanced, train_classifier, train_folds
from analysis_lib.quenching.noise import Noise
from analysis_lib.quenching.paper import PaperStack, away_from_edges, paper_stack
from analysis_lib.quenching.population import Population
from analysis_lib.quenching.samples import even_sample, select_hosts, select_training, with_label
from analysis_lib.quenching.stack import Stack

__all__ = [
    "MASS_EDGES",
    "RADII",
    "Background",
    "Classifier",
    "Footprint",
    "Labeller",
    "MagnitudeMass",
    "Noise",
    "PaperStack",
    "Population",
    "Satellites",
    "Stack",
    "angular_edges",
    "annulus_areas",
    "away_from_edges",
    "bands_of",
    "colours_of",
    "count_in_annuli",
    "cross_validate",
    "even_sample",
    "feature_matrix",
    "find_centrals",
    "fraction_table",
    "is_quenched",
    "mass_function",
    "paper_stack",
    "quenched_fraction",
    "select_hosts",
    "select_training",
    "spectroscopic_fraction",
    "train_balanced",
    "train_classifier",
    "train_folds",
    "upturn_probability",
    "with_label",
]
