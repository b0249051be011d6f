"""Hears wake phrases. Something cheap proposes a stretch of audio, and Whisper confirms it."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent.core.audio import Samples, samples
from agent.pipeline.phrases import WakePhrase
from agent.pipeline.proposals import CnnProposer, Proposal, TypedProposer
from agent.pipeline.room import Room
from agent.pipeline.spotter import Spotter

REFRACTORY = samples(0.5)

# Clarity runs from 0, Whisper's score for the phrase on other talk, to 1, certainty.
CLEAR = 0.8
WORTH_A_SECOND_LOOK = 0.25
CLEAR_ON_SECOND_LOOK = 0.46
CNN_WEIGHT = 0.14
SENSITIVITY_RANGE = 0.3


@dataclass(frozen=True)
class Call:
    phrase: WakePhrase
    start: Samples
    end: Samples
    score: float


class WakeWatcher:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._cnn = CnnProposer(room)
        self._typed = TypedProposer(room)
        self._last_call = -REFRACTORY

    def check(self, spotter: Spotter) -> Call | None:
        now = self._room.tape.now
        if now - self._last_call < REFRACTORY:
            return None
        call = next(filter(None, map(self._confirm, self._proposals(spotter))), None)
        if call:
            self._last_call = now
            self._cnn.answered(call.phrase)
        return call

    def _proposals(self, spotter: Spotter) -> Iterator[Proposal]:
        yield from self._cnn.propose(spotter)
        yield from self._typed.propose(spotter)

    def _confirm(self, proposal: Proposal) -> Call | None:
        engine = self._room.engine
        credit = CNN_WEIGHT * proposal.cnn + SENSITIVITY_RANGE * (engine.config.wake.sensitivity - 0.5)
        earliest = max(self._last_call, self._room.tape.start)
        starts = dict.fromkeys(max(start, earliest) for start in proposal.starts)
        clarity, start = -float("inf"), earliest
        # Whisper scores how a window starts, so a phrase in the middle of talk needs the right start.
        for other in starts:
            if clarity + credit < CLEAR and other < proposal.end:
                clarity, start = max((clarity, start), (self._clarity(proposal, other), other))
        if clarity + credit < WORTH_A_SECOND_LOOK:
            return None
        if clarity + credit < CLEAR:
            if engine.recognizer.has_time_for_second_look:
                clarity = self._clarity(proposal, start, careful=True)
            if clarity + credit < CLEAR_ON_SECOND_LOOK:
                return None
        return Call(proposal.phrase, start, proposal.end, min(1.0, clarity + CNN_WEIGHT * proposal.cnn))

    def _clarity(self, proposal: Proposal, start: Samples, careful: bool = False) -> float:
        audio, phrase = self._room.tape.audio(start, proposal.end), proposal.phrase
        score = self._room.engine.recognizer.score_start(audio, phrase.written, phrase.spoken_in, careful)
        return 1 - score / (phrase.careful_chance if careful else phrase.chance)
