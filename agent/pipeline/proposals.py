"""Finds the moments at which a wake phrase may have been said."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agent.core.audio import FRAME, Samples, samples
from agent.core.endpointing import Endpointer
from agent.core.phrases import find_phrase
from agent.models.whisper import Cue, Padding
from agent.pipeline.phrases import WakePhrase
from agent.pipeline.room import Room
from agent.pipeline.spotter import BURST_PAUSE, Spotter

LEAD_IN = samples(0.2)
SLOW_SPEECH = 1.9
"""A phrase can take this many times its usual length."""
STRETCHES = (1.25, 0.95, 0.65)
RETRY_INTERVAL = samples(0.25)
CNN_PEAK = 0.9
LINGERING = 0.1

OPENING_INTERVAL = samples(0.4)
OPENING_PAUSE = 2 * FRAME
SCAN_INTERVAL = samples(1.3)
SCAN_OVERLAP = 1.3
WORD_MARGINS = (samples(0.05), samples(0.2))


@dataclass(frozen=True)
class Proposal:
    phrase: WakePhrase
    starts: Sequence[Samples]
    """Where the phrase may have begun, likeliest first."""
    end: Samples
    cnn: float = 0


class CnnProposer:
    """Proposes at the peak of the CNN's probability, when the phrase is whole."""

    def __init__(self, room: Room) -> None:
        self._room = room
        self._labels = {phrase: phrase.label for phrase in room.engine.phrases if phrase.label}
        self._proposed = dict.fromkeys(self._labels, -RETRY_INTERVAL)
        self._previous = dict.fromkeys(self._labels, 0.0)
        self._answered: WakePhrase | None = None

    def answered(self, phrase: WakePhrase) -> None:
        """The probability lingers after a phrase, and must fall before it means another call."""
        self._answered = phrase

    def propose(self, spotter: Spotter) -> Iterator[Proposal]:
        now = self._room.tape.now
        for phrase, label in self._labels.items():
            probability, previous = spotter.probability(label), self._previous[phrase]
            self._previous[phrase] = probability
            peak = max(probability, previous)
            peaked = probability <= previous or previous >= CNN_PEAK
            rested = now - self._proposed[phrase] >= RETRY_INTERVAL
            if phrase is self._answered:
                self._answered = phrase if peak >= LINGERING else None
            elif peaked and rested and peak >= self._room.engine.keywords.thresholds[label]:
                self._proposed[phrase] = now
                yield Proposal(phrase, _starts(phrase, spotter.burst), now, peak)


def _starts(phrase: WakePhrase, burst: Endpointer) -> list[Samples]:
    earliest = burst.now - round(SLOW_SPEECH * phrase.length)
    starts = [burst.now - round(stretch * phrase.length) for stretch in STRETCHES]
    if burst.start is not None and burst.start >= earliest:
        return [burst.start - LEAD_IN, *starts]
    seam = burst.seam(earliest)
    return [seam, *starts] if seam and seam < starts[-1] else starts


class TypedProposer:
    """With no CNN: proposes how each burst of speech opens, and whatever reads like the phrase in the rest."""

    def __init__(self, room: Room) -> None:
        self._room = room
        self._phrases = [phrase for phrase in room.engine.phrases if not phrase.label]
        self._proposed = dict.fromkeys(self._phrases, 0)
        self._scanned: Samples = 0

    def propose(self, spotter: Spotter) -> Iterator[Proposal]:
        burst = spotter.burst
        if burst.start is None or not self._phrases:
            return
        for phrase in self._phrases:
            if self._may_open(phrase, burst, burst.end - burst.start):
                self._proposed[phrase] = burst.now
                yield Proposal(phrase, [burst.start - LEAD_IN], burst.now)
        unscanned = burst.end - max(self._scanned, burst.start + min(phrase.length for phrase in self._phrases) // 2)
        if unscanned >= SCAN_INTERVAL or (unscanned > 0 and burst.pause == BURST_PAUSE):
            overlap = round(SCAN_OVERLAP * max(phrase.length for phrase in self._phrases))
            start = max(burst.start - LEAD_IN, self._scanned - overlap, self._room.tape.start)
            self._scanned = burst.now
            yield from self._scan(start, burst.now)

    def _may_open(self, phrase: WakePhrase, burst: Endpointer, spoken: Samples) -> bool:
        if not phrase.length // 3 <= spoken <= SLOW_SPEECH * phrase.length:
            return False
        if burst.pause:
            return burst.pause == OPENING_PAUSE and burst.end > self._proposed[phrase]
        return spoken >= phrase.length and burst.now - self._proposed[phrase] >= OPENING_INTERVAL

    def _scan(self, start: Samples, end: Samples) -> Iterator[Proposal]:
        """The words stay here: nobody asked for them."""
        recognizer = self._room.engine.recognizer
        window = recognizer.hear(self._room.tape.audio(start, end), Padding.TIGHT)
        for language in dict.fromkeys(phrase.spoken_in for phrase in self._phrases):
            reading = recognizer.draft(window, Cue(language))
            for phrase in (phrase for phrase in self._phrases if phrase.spoken_in == language):
                if place := find_phrase(reading.decode.words, phrase.text):
                    words = recognizer.timed_words(reading, start)[place]
                    starts = [words[0].start - margin for margin in WORD_MARGINS]
                    stop = min(end, words[-1].end + LEAD_IN)
                    yield Proposal(phrase, [*starts, words[0].start + LEAD_IN], stop)
