"""Finds the talk that a half-trained network most nearly takes for a phrase, so that it is taught more often."""

from collections.abc import Sequence

import numpy as np

from agent.core.audio import FRAME, Samples, samples
from agent.training.calibration import PADDING, probabilities
from agent.training.clips import Clip
from agent.training.network import Spotter

MINED_FOR_EACH_PHRASE = 60
BEFORE, AFTER = samples(1), samples(0.3)

Lure = tuple[int, Samples]
"""Which clip, and where in it."""


def mine(network: Spotter, talk: Sequence[Clip], phrases: Sequence[str]) -> list[Lure]:
    """Short words are left out: talk does hold them."""
    columns = [network.labels.index(phrase) for phrase in phrases]
    scores = (probabilities(network, clip)[:, columns] for clip in talk)
    peaks, frames = zip(*((one.max(axis=0), one.argmax(axis=0)) for one in scores), strict=True)
    hardest = np.argsort(peaks, axis=0)[-MINED_FOR_EACH_PHRASE:]
    return [(int(at), int(frames[at][column]) * FRAME - PADDING) for row in hardest for column, at in enumerate(row)]


def cut_out(talk: Sequence[Clip], lure: Lure) -> Clip:
    index, peak = lure
    return talk[index].excerpt(max(0, peak - BEFORE), max(0, peak) + AFTER)
