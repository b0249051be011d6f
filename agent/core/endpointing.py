"""Finds where speech starts, pauses and ends."""

import heapq
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from agent.core.audio import FRAME, Samples, samples

START_PROBABILITY = 0.5
CONTINUE_PROBABILITY = 0.4
STIR_PROBABILITY = 0.15
STIR_RISE = 0.05
BABBLE_MARGIN = 0.15
"""The voice detector takes a crowd's babble for speech, but is less sure of it than of the speaker."""
SEAM_PAUSE = 3 * FRAME
REMEMBERED_PAUSES = 32

PEAK_FRAMES = 4
"""A voice's level is that of its fourth loudest frame, so that one bang does not set it."""
FAINT_DB = 12
"""Speech that stays this far under the caller's voice is someone else's."""
FAINT_PATIENCE = samples(1.1)
"""With no other talker known, faint speech may be the caller trailing off, until it has lasted this long."""
RIVAL_MARGIN_DB = 3
SOFT_ENDING = samples(0.2)
"""How long a word can go on after its last loud frame."""


@dataclass(frozen=True, slots=True)
class Sound:
    """One frame, as the voice detectors heard it."""

    probability: float
    level_db: float

    @property
    def is_speech(self) -> bool:
        return self.probability >= START_PROBABILITY


def voice_level(sounds: Iterable[Sound]) -> float | None:
    loudest = heapq.nlargest(PEAK_FRAMES, (sound.level_db for sound in sounds if sound.is_speech))
    return loudest[-1] if len(loudest) == PEAK_FRAMES else None


class Caller:
    """Tells the voice that said the wake phrase from a television, by level."""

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

    def start_over(self) -> None:
        self._command = []


class Endpointer:
    """Follows one stretch of speech, frame by frame. How long a pause ends it is its owner's choice."""

    def __init__(self, now: Samples, caller: Caller | None = None) -> None:
        self.now = now
        self.start: Samples | None = None
        self.end = now
        """Where speech was last heard."""
        self.stirring = False
        """Speech may be resuming in this very frame."""
        self._caller = caller
        self._last_loud = now
        self._in_speech = False
        self._probability = self._surest = 0.0
        self._pauses: deque[tuple[Samples, Samples]] = deque(maxlen=REMEMBERED_PAUSES)

    @property
    def pause(self) -> Samples:
        return self.now - self.end

    @property
    def drowned(self) -> bool:
        """Whether another talker hides the end of speech, so that it is only an estimate."""
        return self._caller is not None and self._caller.has_rival

    def feed(self, sound: Sound) -> None:
        self.now += FRAME
        voiced = sound.probability >= (CONTINUE_PROBABILITY if self._in_speech else START_PROBABILITY)
        self._surest = max(self._surest, sound.probability)
        loud = voiced and self._is_own(sound)
        if loud:
            self._last_loud = self.now
        faint_for = self.now - self._last_loud
        patience = SOFT_ENDING if self.drowned else FAINT_PATIENCE
        self._in_speech = voiced
        rising = sound.probability >= max(STIR_PROBABILITY, self._probability + STIR_RISE)
        self.stirring = rising and not self.drowned
        self._probability = sound.probability
        if loud or (voiced and self.start is not None and faint_for <= patience):
            self._extend()
        elif voiced:
            self.end = min(self.end, self._last_loud + SOFT_ENDING)

    def would_resume(self, sound: Sound) -> bool:
        return sound.is_speech and self._is_own(sound)

    def seam(self, earliest: Samples) -> Samples | None:
        """The middle of the longest pause since `earliest`: a place to cut that is inside no word."""
        pauses = [(end - start, (start + end) // 2) for start, end in self._pauses if start >= earliest]
        return max(pauses)[1] if pauses else None

    def _is_own(self, sound: Sound) -> bool:
        near_sure = sound.probability >= self._surest - BABBLE_MARGIN
        return near_sure and (self._caller is None or self._caller.is_loud(sound))

    def _extend(self) -> None:
        frame_start = self.now - FRAME
        if self.start is None:
            self.start = frame_start
        elif frame_start - self.end >= SEAM_PAUSE:
            self._pauses.append((self.end, frame_start))
        self.end = self.now
