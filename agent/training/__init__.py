"""Trains the keyword CNN. Needs the `train` extra."""
