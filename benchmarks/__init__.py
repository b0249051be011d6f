"""Benchmarks. Run each as `python -m benchmarks.NAME`, with HARKEN_AUDIO set."""

import os

# As the command does, before numpy is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
