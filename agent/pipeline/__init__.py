"""Joins the models to the core, for live audio and for recordings."""
