"""Synthetic speech that the models are prepared on: Piper's en_US-ljspeech-medium voice (public domain data)."""

import wave
from pathlib import Path

from agent.core.audio import Audio, from_pcm

REFERENCE_CLIP = Path(__file__).with_name("reference.wav")
"""One whole sentence, under 4 s."""
TALK_CLIP = Path(__file__).with_name("talk.opus")
"""Ordinary talk, which holds no one's wake phrase."""


def read_reference() -> Audio:
    # Not faster-whisper's reader, which fails on the newest PyAV.
    with wave.open(str(REFERENCE_CLIP)) as file:
        return from_pcm(file.readframes(file.getnframes()))
