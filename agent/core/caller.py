"""Tells the voice that said the wake phrase from a television, by level."""

import heapq
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from agent.core.audio import FRAME, Audio, Samples, samples
from agent.core.sound import Sound
from agent.core.tape import Tape

PEAK_FRAMES = 4
"""A voice's level is that of its fourth loudest frame, so that one bang does not set it."""
FAINT_DB = 12
"""Speech that stays this far under the caller's voice is someone else's."""
RIVAL_MARGIN_DB = 3
RIVAL_MEMORY = samples(4)
RIVAL_GUARD = samples(0.2)
SOFT_ENDING = samples(0.2)
"""How long a word can go on after its last loud frame."""
DUCKED = 0.03


def voice_level(sounds: Iterable[Sound]) -> float | None:
    loudest = heapq.nlargest(PEAK_FRAMES, (sound.level_db for sound in sounds if sound.is_speech))
    return loudest[-1] if len(loudest) == PEAK_FRAMES else None


class Caller:
    def __init__(self, rival_db: float | None) -> None:
        """Sound under `rival_db` is another talker's."""
        self.rival_db = rival_db
        self._command: list[Sound] = []

    @classmethod
    def of(cls, tape: Tape, start: Samples, end: Samples) -> Self:
        """Whoever said the phrase between `start` and `end`."""
        own = voice_level(tape.sounds(start, end))
        rival = voice_level(tape.sounds(start - RIVAL_GUARD - RIVAL_MEMORY, start - RIVAL_GUARD))
        # Talk about as loud as the phrase was most likely the caller's own.
        if own is None or rival is None or own - rival < 2 * RIVAL_MARGIN_DB:
            return cls(None)
        return cls(max(rival + RIVAL_MARGIN_DB / 2, min(own - FAINT_DB, rival + 2 * RIVAL_MARGIN_DB)))

    @property
    def has_rival(self) -> bool:
        return self.rival_db is not None

    def is_loud(self, sound: Sound) -> bool:
        # People often call louder than they then speak, so the command is measured against itself.
        self._command = heapq.nlargest(PEAK_FRAMES, [*self._command, sound], key=lambda s: s.level_db)
        is_above_rival = self.rival_db is None or sound.level_db >= self.rival_db
        return is_above_rival and sound.level_db >= self._command[-1].level_db - FAINT_DB

    def isolate(self, audio: Audio, sounds: Sequence[Sound]) -> Audio:
        """Turns down what the rival says between the caller's words. `sounds` spans `audio`."""
        if self.rival_db is None or not sounds:
            return audio
        reach = SOFT_ENDING // FRAME
        loud = [sound.is_speech and sound.level_db >= self.rival_db for sound in sounds]
        gains = [1 if any(loud[max(0, at - reach) : at + reach + 1]) else DUCKED for at in range(len(loud))]
        return audio * np.interp(np.linspace(0, len(gains) - 1, len(audio)), range(len(gains)), gains).astype(
            np.float32
        )

    def start_over(self) -> None:
        self._command = []
