"""Finds the moments at which a wake phrase that the CNN does not know may have been said."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent.core.audio import FRAME, Samples, samples
from agent.core.endpointing import Endpointer
from agent.core.phrase_search import find_phrase
from agent.core.phrases import WakePhrase
from agent.core.scheduling import Urgency
from agent.core.words import Word, is_spaced
from agent.models.whisper import Cue, Padding
from agent.pipeline.calls import LEAD_IN, SLOW_SPEECH, Proposal
from agent.pipeline.recognizer import Reading
from agent.pipeline.room import Room
from agent.pipeline.spotter import BURST_PAUSE, Spotter
from agent.pipeline.turns import this_stream

OPENING_INTERVAL = samples(0.4)
OPENING_PAUSE = 2 * FRAME
SCAN_INTERVAL = samples(1.3)
SCAN_OVERLAP = 1.3
WORD_MARGINS = (samples(0.05), samples(0.2))
MAY_FOLLOW = 0.3
"""The clarity of the phrase as the next words, after all that Whisper has read."""


class TypedProposer:
    """Proposes how each burst of speech opens, and whatever reads like the phrase in the rest."""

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
            with this_stream.doing(Urgency.ROUTINE):
                found = list(self._scan(start, burst.now))
            yield from found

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
                if words := self._words_of(phrase, reading, start):
                    starts = [words[0].start - margin for margin in WORD_MARGINS]
                    stop = min(end, words[-1].end + LEAD_IN)
                    yield Proposal(phrase, [*starts, words[0].start + LEAD_IN], stop)

    def _words_of(self, phrase: WakePhrase, reading: Reading, offset: Samples) -> Sequence[Word]:
        """The phrase with its times, if it may be in the window."""
        engine, decode = self._room.engine, reading.decode
        if place := find_phrase(decode.words, phrase.text):
            return engine.recognizer.timed_words(reading, offset)[place]
        # Whisper often stops where another voice starts, and so leaves out a call.
        (score,) = engine.recognizer.score(reading.window, [phrase.written], replace(reading.cue, lead=decode.text))
        if engine.chance(phrase).clarity(score) < MAY_FOLLOW:
            return ()
        call = Word(" " * is_spaced(phrase.spoken_in) + phrase.written, (score,))
        whole = replace(reading, decode=replace(decode, words=(*decode.words, call)))
        return engine.recognizer.timed_words(whole, offset)[-1:]
