"""Hears keywords: single words, said on their own, that act with no wake phrase."""

import math
from collections.abc import Sequence

import numpy as np

from agent.core.audio import Samples, samples, seconds
from agent.core.phrases import is_more_than, language_of, usual_length, written
from agent.events import Keyword
from agent.models.whisper import Cue, Padding
from agent.pipeline.room import Room
from agent.pipeline.spotter import BURST_PAUSE, SHORTEST_WORD, Spotter

QUIET_BEFORE = samples(0.4)
LEAD_IN = samples(0.25)
SHORT_WORD = samples(0.35)
SLOW_SPEECH = 2.6
CANDIDATES = 3
LEAST_CNN = 0.01
BACKGROUND_EVIDENCE = -12.0
"""What a word must beat. Evidence sums the CNN's and Whisper's log probabilities, since their errors differ."""
CNN_WEIGHT = 3
LEAST_SCORE = 0.7
"""A near tie, as between "on" and "off", gives no keyword."""


class KeywordWatcher:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._extra: Sequence[str] = ()
        self._extra_until: Samples = 0

    @property
    def is_armed(self) -> bool:
        return bool(self._armed())

    def arm(self, words: Sequence[str], until: Samples) -> None:
        self._extra, self._extra_until = words, until

    def check(self, spotter: Spotter) -> list[Keyword]:
        burst, engine = spotter.burst, self._room.engine
        if burst.start is None or burst.pause != BURST_PAUSE or burst.start - spotter.quiet_since < QUIET_BEFORE:
            return []
        peaks = spotter.peaks(burst.start)
        # Words that are not armed compete too, or "go" would pass for "no".
        candidates = [
            word
            for word in sorted(peaks, key=peaks.__getitem__, reverse=True)[:CANDIDATES]
            if peaks[word] >= LEAST_CNN and SHORTEST_WORD <= burst.end - burst.start <= SLOW_SPEECH * usual_length(word)
        ]
        if not set(candidates) & set(self._armed()):
            return []
        recognizer = engine.recognizer
        window = recognizer.hear(
            self._room.tape.audio(min(burst.start, burst.end - SHORT_WORD) - LEAD_IN, burst.now), Padding.TIGHT
        )
        spellings = [spelling for word in candidates for spelling in (written(word), word)]
        cue = Cue(language_of(candidates[0], engine.config.speech.languages))
        scores = np.reshape(recognizer.score(window, spellings, cue), (len(candidates), -1))
        evidence = np.logaddexp.reduce(scores, axis=1) + CNN_WEIGHT * np.log([peaks[word] for word in candidates])
        word, best = candidates[int(evidence.argmax())], float(evidence.max())
        score = math.exp(best - np.logaddexp.reduce([*evidence, BACKGROUND_EVIDENCE]))
        if score < LEAST_SCORE or word not in self._armed():
            return []
        if is_more_than(recognizer.opening(window, word, cue), word):
            return []
        return [
            Keyword(
                source=self._room.name,
                start=seconds(burst.start),
                end=seconds(burst.end),
                word=word,
                score=score,
            )
        ]

    def _armed(self) -> Sequence[str]:
        always = self._room.engine.config.keywords.words
        return [*always, *self._extra] if self._room.tape.now <= self._extra_until else always
