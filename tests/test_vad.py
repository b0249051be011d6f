"""The real voice detectors, on synthetic speech."""

from pathlib import Path

import numpy as np

from agent.core.audio import FRAME, SAMPLE_RATE
from agent.io.files import read_file
from agent.models.vad import VadModel

WORD = Path(__file__).parent / "synthetic_speech" / "stop.opus"


def test_a_word_is_heard_as_well_after_a_minute_of_hum():
    times = np.arange(60 * SAMPLE_RATE) / SAMPLE_RATE
    hum = sum(np.sin(2 * np.pi * hertz * times) for hertz in (100, 200, 300))
    audio = (0.02 * hum + np.random.default_rng(0).normal(0, 0.002, len(times))).astype(np.float32)
    word = read_file(WORD)
    audio[-len(word) :] += word / 2
    stream = VadModel().stream()
    probabilities = [stream.feed(frame).probability for frame in audio.reshape(-1, FRAME)]
    word_frames = len(word) // FRAME + 1
    assert max(probabilities[:-word_frames]) < 0.5 < 0.9 < max(probabilities[-word_frames:])
