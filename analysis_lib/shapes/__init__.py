"""From the axis ratios of many galaxies on the sky to the distribution of their shapes in three dimensions."""

from analysis_lib.shapes.projection import draw_axis_ratios, draw_shapes, project, random_views

__all__ = ["draw_axis_ratios", "draw_shapes", "project", "random_views"]
