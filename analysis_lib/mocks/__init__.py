"""Simulated surveys with known truth. They return the same types as the readers."""
