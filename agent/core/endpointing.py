"""Finds where speech starts, pauses and ends."""

import math
from collections import deque

from agent.core.audio import FRAME, Samples, samples
from agent.core.caller import SOFT_ENDING, Caller
from agent.core.pace import NOISY_POST_ROLL, post_roll
from agent.core.sound import START_PROBABILITY, Sound, is_noisy

CONTINUE_PROBABILITY = 0.4
STIR_PROBABILITY = 0.15
STIR_RISE = 0.05
STIR_DB = 8
AS_LOUD_DB = 9
INAUDIBLE_DB = 33
"""Silero takes up to 0.3 s to let go of speech. A level this far under the voice shows that it is over."""
BABBLE_MARGIN = 0.15
"""The voice detector takes a crowd's babble for speech, but is less sure of it than of the speaker."""
NOISY_PRESENCE_MARGIN = 2.4
AUDIBLE_DB = 43
ABOVE_NOISE_DB = 10
SEAM_PAUSE = 3 * FRAME
REMEMBERED_PAUSES = 32
REMEMBERED_LEVELS = 48
SYLLABLE_FRAMES = 9
FULL_VOICE_DB = 2.5
SHORTEST_SENTENCE = samples(0.5)

FAINT_PATIENCE = samples(1.1)
"""With no other talker known, faint speech may be the caller trailing off, until it has lasted this long."""


class Endpointer:
    """Follows one stretch of speech, frame by frame. How long a pause ends it is its owner's choice."""

    def __init__(self, now: Samples, caller: Caller | None = None, patience: Samples = FAINT_PATIENCE) -> None:
        self.now = now
        self.start: Samples | None = None
        self.end = now
        """Where speech was last heard."""
        self.stirring = False
        """Speech may be resuming in this very frame."""
        self.presence = -math.inf
        """That of the speech at its best."""
        self.post_roll = NOISY_POST_ROLL
        """Fixed early in a pause, as a change would start the decoding again."""
        self._caller = caller
        self._patience = SOFT_ENDING if self.drowned else patience
        self._last_loud = now
        self._in_speech = self._stirs = False
        self._previous = Sound(0, 0)
        self._surest = 0.0
        self._loudest_db, self._quietest_db = -math.inf, math.inf
        self._levels: deque[float] = deque(maxlen=REMEMBERED_LEVELS)
        self._pauses: deque[tuple[Samples, Samples]] = deque(maxlen=REMEMBERED_PAUSES)

    @property
    def pause(self) -> Samples:
        return self.now - self.end

    @property
    def silence(self) -> Samples:
        """The pause, counted from the last sound of any kind: a breath or a soft ending is no speech to Silero."""
        audible_db = max(self._loudest_db - AUDIBLE_DB, self._quietest_db + ABOVE_NOISE_DB)
        frames = next((back for back, level in enumerate(self._levels) if level > audible_db), len(self._levels))
        return self.pause if self.drowned else min(self.pause, frames * FRAME)

    @property
    def breaks_off(self) -> bool:
        """Whether the speech stopped at full voice. At the end of a sentence, a voice fades."""
        last_syllable = list(self._levels)[self.pause // FRAME :][:SYLLABLE_FRAMES]
        is_sentence = self.start is not None and self.end - self.start >= SHORTEST_SENTENCE
        return is_sentence and max(last_syllable, default=-math.inf) >= self._loudest_db - FULL_VOICE_DB

    @property
    def is_noisy(self) -> bool:
        return is_noisy(self._quietest_db, self._loudest_db)

    @property
    def drowned(self) -> bool:
        """Whether another talker hides the end of speech, so that it is only an estimate."""
        return self._caller is not None and self._caller.has_rival

    def feed(self, sound: Sound) -> None:
        self._follow(sound)
        if self.pause <= NOISY_POST_ROLL:
            self.post_roll = post_roll(self.is_noisy)

    def _follow(self, sound: Sound) -> None:
        self.now += FRAME
        previous, self._previous = self._previous, sound
        self._surest = max(self._surest, sound.probability)
        lingering = sound.probability <= previous.probability and sound.level_db < self._loudest_db - INAUDIBLE_DB
        threshold = CONTINUE_PROBABILITY if self._in_speech else START_PROBABILITY
        self._in_speech = voiced = sound.probability >= threshold and not lingering
        rising = sound.probability >= max(STIR_PROBABILITY, previous.probability + STIR_RISE)
        as_loud = sound.level_db >= min(previous.level_db + STIR_DB, self._loudest_db - AS_LOUD_DB)
        stirred, self._stirs = self._stirs, (rising or as_loud) and not self.drowned
        # The first sound of a word can falter for a frame.
        self.stirring = stirred or self._stirs
        self._quietest_db = min(self._quietest_db, sound.level_db)
        self._levels.appendleft(sound.level_db)
        if not voiced:
            return
        self._loudest_db = max(self._loudest_db, sound.level_db)
        self.presence = max(self.presence, sound.presence)
        if self._is_own(sound):
            self._last_loud = self.now
        faint_for = self.now - self._last_loud
        if not faint_for or (self.start is not None and faint_for <= self._patience):
            self._extend()
        else:
            self.end = min(self.end, self._last_loud + SOFT_ENDING)

    def would_resume(self, sound: Sound) -> bool:
        return sound.is_speech and self._is_own(sound)

    def stands_out_from(self, presence: float) -> bool:
        """Whether speech of that presence is only the babble behind this."""
        return self.is_noisy and presence < self.presence - NOISY_PRESENCE_MARGIN

    def seam(self, earliest: Samples) -> Samples | None:
        """The middle of the longest pause since `earliest`: a place to cut that is inside no word."""
        pauses = [(end - start, (start + end) // 2) for start, end in self._pauses if start >= earliest]
        return max(pauses)[1] if pauses else None

    def _is_own(self, sound: Sound) -> bool:
        near_sure = sound.probability >= self._surest - BABBLE_MARGIN
        is_babble = self.stands_out_from(sound.presence)
        return near_sure and not is_babble and (self._caller is None or self._caller.is_loud(sound))

    def _extend(self) -> None:
        frame_start = self.now - FRAME
        if self.start is None:
            self.start = frame_start
        elif frame_start - self.end >= SEAM_PAUSE:
            self._pauses.append((self.end, frame_start))
        self.end = self.now
