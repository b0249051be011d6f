"""The one audio format that every stage works in: mono float32 in [-1, 1] at 16 kHz."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Audio: TypeAlias = NDArray[np.float32]
Samples: TypeAlias = int
"""A length of audio, or a position counted from the start of its stream."""

SAMPLE_RATE = 16_000
FRAME: Samples = 512
"""The step of every decision: 32 ms, the size that Silero takes."""
ENCODER_HOP: Samples = 320
"""The step of Whisper's encoder."""
INT16_SCALE = 32_768


def samples(seconds: float) -> Samples:
    return round(seconds * SAMPLE_RATE)


def seconds(count: Samples) -> float:
    return count / SAMPLE_RATE


def level_db(audio: Audio) -> float:
    """Mean power against full scale; digital silence is -120."""
    return float(10 * np.log10(np.dot(audio, audio) / len(audio) + 1e-12))


def to_pcm(audio: Audio) -> bytes:
    """Signed 16-bit little-endian."""
    return (audio * INT16_SCALE).clip(-INT16_SCALE, INT16_SCALE - 1).astype("<i2").tobytes()


def from_pcm(pcm: bytes) -> Audio:
    return np.frombuffer(pcm, "<i2").astype(np.float32) / np.float32(INT16_SCALE)
