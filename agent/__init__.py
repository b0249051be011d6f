"""Harken, an always-on speech daemon. This package is private: the interface is the `harken` command."""
