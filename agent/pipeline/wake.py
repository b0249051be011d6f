"""Hears wake phrases. The CNN, or for a typed phrase a timer, proposes a moment, and Whisper confirms it."""

from dataclasses import dataclass

from agent.core.audio import FRAME, Samples, samples
from agent.pipeline.phrases import WakePhrase
from agent.pipeline.room import Room
from agent.pipeline.spotter import Spotter

LEAD_IN = samples(0.2)
SLOW_SPEECH = 1.9
"""A phrase can take this many times its usual length."""
STRETCHES = (1.25, 0.95, 0.65, 1.55)
RETRY_INTERVAL = samples(0.25)
CNN_PEAK = 0.9
TYPED_INTERVAL = samples(0.4)
TYPED_PAUSE = 2 * FRAME
REFRACTORY = samples(0.5)

# Clarity runs from 0, Whisper's score for the phrase on other talk, to 1, certainty.
CLEAR = 0.78
WORTH_A_SECOND_LOOK = 0.3
CLEAR_ON_SECOND_LOOK = 0.68
CNN_WEIGHT = 0.35
SENSITIVITY_RANGE = 0.3


@dataclass(frozen=True)
class Call:
    phrase: WakePhrase
    start: Samples
    score: float


class WakeWatcher:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._checked = dict.fromkeys(room.engine.phrases, -RETRY_INTERVAL)
        self._previous = dict.fromkeys(room.engine.phrases, 0.0)
        self._last_call = -REFRACTORY

    def check(self, spotter: Spotter) -> Call | None:
        now = self._room.tape.now
        if now - self._last_call < REFRACTORY:
            return None
        for phrase in self._room.engine.phrases:
            cnn = self._proposed(phrase, phrase.label, spotter) if phrase.label else self._due(phrase, spotter)
            if cnn is not None:
                self._checked[phrase] = now
                if call := self._confirm(phrase, cnn, spotter):
                    self._last_call = now
                    return call
        return None

    def _proposed(self, phrase: WakePhrase, label: str, spotter: Spotter) -> float | None:
        """The CNN's probability, at its peak, so that the phrase is whole."""
        probability, previous = spotter.probability(label), self._previous[phrase]
        self._previous[phrase] = probability
        peak = max(probability, previous)
        peaked = probability <= previous or previous >= CNN_PEAK
        rested = self._room.tape.now - self._checked[phrase] >= RETRY_INTERVAL
        return peak if peaked and rested and peak >= self._room.engine.keywords.thresholds[label] else None

    def _due(self, phrase: WakePhrase, spotter: Spotter) -> float | None:
        burst = spotter.burst
        if burst.start is None or burst.end - burst.start < phrase.length // 3:
            return None
        if burst.pause:
            return 0.0 if burst.pause == TYPED_PAUSE and burst.end > self._checked[phrase] else None
        return 0.0 if burst.now >= max(burst.start + phrase.length, self._checked[phrase] + TYPED_INTERVAL) else None

    def _confirm(self, phrase: WakePhrase, cnn: float, spotter: Spotter) -> Call | None:
        engine = self._room.engine
        credit = CNN_WEIGHT * cnn + SENSITIVITY_RANGE * (engine.config.wake.sensitivity - 0.5)
        first, *others = self._starts(phrase, spotter)
        best = (self._clarity(phrase, first), first)
        # Whisper scores how a window starts, so a phrase in the middle of talk needs the right start.
        for start in others:
            if best[0] + credit < CLEAR and (phrase.label or best[0] + credit >= WORTH_A_SECOND_LOOK):
                best = max(best, (self._clarity(phrase, start), start))
        clarity, start = best
        if clarity + credit < CLEAR:
            if clarity + credit < WORTH_A_SECOND_LOOK or not engine.recognizer.has_time_for_second_look:
                return None
            clarity = self._clarity(phrase, start, careful=True)
            if clarity + credit < CLEAR_ON_SECOND_LOOK:
                return None
        return Call(phrase, start, min(1.0, clarity + CNN_WEIGHT * cnn))

    def _starts(self, phrase: WakePhrase, spotter: Spotter) -> list[Samples]:
        """Where the phrase may have begun, likeliest first."""
        now, burst = self._room.tape.now, spotter.burst
        earliest = now - round(SLOW_SPEECH * phrase.length)
        starts = [now - round(stretch * phrase.length) for stretch in STRETCHES]
        if burst.start is not None and burst.start >= earliest:
            starts.insert(0, burst.start - LEAD_IN)
        elif seam := burst.seam(earliest):
            starts.insert(int(seam > now - phrase.length // 2), seam)
        return list(dict.fromkeys(max(start, self._last_call, self._room.tape.start) for start in starts))

    def _clarity(self, phrase: WakePhrase, start: Samples, careful: bool = False) -> float:
        audio = self._room.tape.audio(start, self._room.tape.now)
        score = self._room.engine.recognizer.score_start(audio, [phrase.written], phrase.spoken_in, careful)[0]
        return 1 - score / (phrase.careful_chance if careful else phrase.chance)
