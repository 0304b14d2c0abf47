"""Stages that several chapters share, cached on disk, and the measuring of many galaxies."""
