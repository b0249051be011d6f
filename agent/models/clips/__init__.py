"""Synthetic speech that the models are prepared on: Piper's en_US-ljspeech-medium voice (public domain data)."""

from pathlib import Path

import numpy as np
from faster_whisper import decode_audio

from agent.core.audio import Audio

REFERENCE_CLIP = Path(__file__).with_name("reference.flac")
"""One whole sentence, under 4 s."""
TALK_CLIP = Path(__file__).with_name("talk.opus")
"""Ordinary talk, which holds no one's wake phrase."""


def read_clip(path: Path) -> Audio:
    return np.asarray(decode_audio(str(path)), np.float32)
