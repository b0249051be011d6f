"""Finds where the speech in a recording starts and ends, by its energy."""

import numpy as np
from numpy.typing import NDArray

from agent.core.audio import Audio, Samples, samples
from agent.models.features import DB_PER_UNIT, HOP, OVERLAP, WINDOW, log_mel, windows

HUM_BANDS = 2
"""The lowest bands hold more hum and breath than speech."""
REGIONS = 3
"""Low, middle and high bands are judged apart, or a weak final "s" drowns in rumble."""
FLOOR_PERCENTILE = 15
ABOVE_FLOOR_DB = 10
BELOW_PEAK_DB = 30
LONGEST_CLOSURE: Samples = samples(0.22)
"""The silence before a "p", or between two words of a phrase."""


def word_span(audio: Audio) -> tuple[Samples, Samples] | None:
    """The strongest burst, which leaves out clicks and breaths that stand apart from it."""
    active, strength = _activity(audio)
    if not len(active):
        return None
    bursts = np.split(active, np.flatnonzero(np.diff(active) * HOP > LONGEST_CLOSURE) + 1)
    return _extent(max(bursts, key=lambda burst: strength[burst].sum()))


def talk_span(audio: Audio) -> tuple[Samples, Samples]:
    """From the first sound to the last."""
    active, _ = _activity(audio)
    return _extent(active) if len(active) else (0, len(audio))


def _activity(audio: Audio) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The hops that hold sound, and the amplitude of every hop."""
    power = 10 ** log_mel(windows(np.pad(audio, (0, max(0, WINDOW - len(audio))))))[:, HUM_BANDS:]
    regions = np.stack([bands.sum(axis=1) for bands in np.array_split(power, REGIONS, axis=1)])
    level_db = DB_PER_UNIT * np.log10(regions)
    floor_db = np.percentile(level_db, FLOOR_PERCENTILE, axis=1, keepdims=True)
    loud = level_db > np.maximum(floor_db + ABOVE_FLOOR_DB, level_db.max() - BELOW_PEAK_DB)
    return np.flatnonzero(loud.any(axis=0)), np.sqrt(regions.sum(axis=0))


def _extent(hops: NDArray[np.intp]) -> tuple[Samples, Samples]:
    return int(hops[0]) * HOP + OVERLAP // 2, int(hops[-1] + 1) * HOP + OVERLAP // 2
