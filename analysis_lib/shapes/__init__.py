"""From the axis ratios of many galaxies on the sky to the distribution of their shapes in three dimensions."""

from analysis_lib.shapes.posterior import Posterior, infer_shapes
from analysis_lib.shapes.projection import draw_axis_ratios, draw_shapes, project, projected_axes, random_views

__all__ = ["Posterior", "draw_axis_ratios", "draw_shapes", "infer_shapes", "project", "projected_axes", "random_views"]
