"""Log-mel features for the keyword CNN. Training and inference both call `log_mel`."""

from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from agent.core.audio import FRAME, SAMPLE_RATE, Audio, Samples

Features: TypeAlias = NDArray[np.float32]
"""(hops, BANDS)"""

HOPS_PER_FRAME = 2
HOP: Samples = FRAME // HOPS_PER_FRAME
WINDOW: Samples = 512
OVERLAP: Samples = WINDOW - HOP
BANDS = 40
LOWEST_HZ = 60
HIGHEST_HZ = 7_600
POWER_FLOOR = 1e-8
"""About a band's share of 16-bit rounding noise, so digital silence looks like the quietest real input."""
REFERENCE_POWER = 1e-3
"""A quiet room. It maps to zero, which is the past that a new stream assumes."""
DB_PER_UNIT = 10

SETTINGS = {
    "sample_rate": SAMPLE_RATE,
    "hop": HOP,
    "window": WINDOW,
    "bands": BANDS,
    "lowest_hz": LOWEST_HZ,
    "highest_hz": HIGHEST_HZ,
    "power_floor": POWER_FLOOR,
    "reference_power": REFERENCE_POWER,
}
"""Stored in each model file: a model is of no use with other features."""


def _mel_filters() -> NDArray[np.float32]:
    """Triangles, evenly spaced on the HTK mel scale; (FFT bins, BANDS)."""
    knee_hz = 700
    edges_hz = np.geomspace(LOWEST_HZ + knee_hz, HIGHEST_HZ + knee_hz, BANDS + 2) - knee_hz
    bins_hz = np.fft.rfftfreq(WINDOW, 1 / SAMPLE_RATE)
    triangles = [np.interp(bins_hz, edges_hz[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
    return np.stack(triangles, axis=1).astype(np.float32)


_FILTERS = _mel_filters()
_TAPER = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


def windows(audio: Audio, step: Samples = HOP) -> Audio:
    """A view of (hops, WINDOW)."""
    return sliding_window_view(audio, WINDOW)[::step]


def log_mel(windowed: Audio) -> Features:
    spectrum = np.fft.rfft(windowed * _TAPER)
    power = (spectrum.real**2 + spectrum.imag**2) @ _FILTERS
    return np.asarray(np.log10((power + POWER_FLOOR) / REFERENCE_POWER), np.float32)
