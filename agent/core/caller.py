"""Tells the voice that said the wake phrase from a television, by level."""

import heapq
from collections.abc import Iterable, Sequence

import numpy as np

from agent.core.audio import FRAME, Audio, samples
from agent.core.sound import Sound

PEAK_FRAMES = 4
"""A voice's level is that of its fourth loudest frame, so that one bang does not set it."""
FAINT_DB = 12
"""Speech that stays this far under the caller's voice is someone else's."""
RIVAL_MARGIN_DB = 3
SOFT_ENDING = samples(0.2)
"""How long a word can go on after its last loud frame."""
DUCKED = 0.03


def voice_level(sounds: Iterable[Sound]) -> float | None:
    loudest = heapq.nlargest(PEAK_FRAMES, (sound.level_db for sound in sounds if sound.is_speech))
    return loudest[-1] if len(loudest) == PEAK_FRAMES else None


class Caller:
    def __init__(self, phrase: Iterable[Sound], before: Iterable[Sound]) -> None:
        own, rival = voice_level(phrase), voice_level(before)
        self._command: list[Sound] = []
        self._threshold_db = None
        # Talk about as loud as the phrase was most likely the caller's own.
        if own is not None and rival is not None and own - rival >= 2 * RIVAL_MARGIN_DB:
            self._threshold_db = max(rival + RIVAL_MARGIN_DB / 2, min(own - FAINT_DB, rival + 2 * RIVAL_MARGIN_DB))

    @property
    def has_rival(self) -> bool:
        return self._threshold_db is not None

    def is_loud(self, sound: Sound) -> bool:
        if self._threshold_db is not None:
            return sound.level_db >= self._threshold_db
        # People often call louder than they then speak, so the command is measured against itself.
        self._command = heapq.nlargest(PEAK_FRAMES, [*self._command, sound], key=lambda s: s.level_db)
        return sound.level_db >= self._command[-1].level_db - FAINT_DB

    def isolate(self, audio: Audio, sounds: Sequence[Sound]) -> Audio:
        """Turns down what the rival says between the caller's words. `sounds` spans `audio`."""
        if not (self.has_rival and sounds):
            return audio
        reach = SOFT_ENDING // FRAME
        loud = [sound.is_speech and self.is_loud(sound) for sound in sounds]
        gains = [1 if any(loud[max(0, at - reach) : at + reach + 1]) else DUCKED for at in range(len(loud))]
        return audio * np.interp(np.linspace(0, len(gains) - 1, len(audio)), range(len(gains)), gains).astype(
            np.float32
        )

    def start_over(self) -> None:
        self._command = []
