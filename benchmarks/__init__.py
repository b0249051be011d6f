"""Benchmarks. Run each as `python -m benchmarks.NAME`, with HARKEN_AUDIO set."""
