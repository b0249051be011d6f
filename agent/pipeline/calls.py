"""Hears wake phrases with the CNN."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agent.core.audio import Samples, samples
from agent.core.endpointing import Endpointer
from agent.core.peaks import SURE, PeakFinder
from agent.core.phrases import WakePhrase
from agent.pipeline.place import Place
from agent.pipeline.spotter import Spotter

REFRACTORY = samples(0.5)
LEAD_IN = samples(0.2)
SLOW_SPEECH = 1.9
"""A phrase can take this many times its usual length."""
STRETCHES = (1.25, 0.95, 0.65)
LINGERING = 0.1


@dataclass(frozen=True)
class Proposal:
    phrase: WakePhrase
    starts: Sequence[Samples]
    """Where the phrase may have begun, likeliest first."""
    end: Samples
    cnn: float = 0
    amid_talk: bool = False
    heard_out: bool = False
    """Whether it waited for what follows it."""


@dataclass(frozen=True)
class Call:
    phrase: WakePhrase
    start: Samples
    end: Samples
    score: float
    heard: Samples
    """When it was noticed."""
    unconfirmed: Proposal | None = None


class CallWatcher:
    """Proposes at the peak of the CNN's probability, when the phrase is whole."""

    def __init__(self, place: Place, least_probability: float = 0) -> None:
        self._tape = place.tape
        thresholds = place.engine.keywords.thresholds
        self._thresholds = {
            phrase: max(least_probability, thresholds[phrase.label]) for phrase in place.engine.phrases if phrase.label
        }
        self._peaks = {phrase: PeakFinder() for phrase in self._thresholds}
        self._answered: WakePhrase | None = None
        """The probability lingers after a phrase, and must fall before it means another call."""
        self._last_call = self._call_before = -REFRACTORY

    @property
    def needs_cnn(self) -> bool:
        return bool(self._thresholds)

    def check(self, spotter: Spotter, hasty: bool = False) -> Call | None:
        """If `hasty`, what the CNN is sure of comes back unconfirmed, to `settle` later."""
        now, earliest = self._tape.now, max(self._last_call, self._tape.start)
        if now - self._last_call < REFRACTORY:
            return None
        for proposal in self._proposals(spotter, hasty):
            call = Call(proposal.phrase, max(proposal.starts[0], earliest), proposal.end, proposal.cnn, now, proposal)
            if heard := call if hasty and proposal.cnn >= SURE else self._confirm(call, earliest):
                self._call_before, self._last_call, self._answered = self._last_call, now, call.phrase
                return heard
        return None

    def settle(self, call: Call) -> Call | None:
        confirmed = self._confirm(call, max(self._call_before, self._tape.start))
        if confirmed is None:
            self._last_call, self._answered = self._call_before, None
        return confirmed

    def _confirm(self, call: Call, earliest: Samples) -> Call | None:
        return call

    def _proposals(self, spotter: Spotter, hasty: bool) -> Iterator[Proposal]:
        now = self._tape.now
        for phrase, threshold in self._thresholds.items():
            probability = spotter.probability(str(phrase.label))
            finder = self._peaks[phrase]
            if phrase is self._answered:
                self._answered = phrase if probability >= LINGERING else None
            elif (probability >= threshold or finder.is_rising) and (peak := finder.feed(probability, now)):
                yield Proposal(phrase, _starts(phrase, spotter.burst, peak.end), peak.end, peak.probability)


def likely_starts(phrase: WakePhrase, end: Samples) -> list[Samples]:
    return [end - round(stretch * phrase.length) for stretch in STRETCHES]


def _starts(phrase: WakePhrase, burst: Endpointer, end: Samples) -> list[Samples]:
    earliest, starts = end - round(SLOW_SPEECH * phrase.length), likely_starts(phrase, end)
    if burst.start is not None and earliest <= burst.start < end:
        return [burst.start - LEAD_IN, *starts]
    seam = burst.seam(earliest)
    return [seam, *starts] if seam and seam < starts[-1] else starts
