"""Figures that several chapters share, in one style."""
