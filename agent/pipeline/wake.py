"""Hears wake phrases where Whisper is at hand: something cheap proposes a stretch of audio, and Whisper confirms it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from agent.core.audio import FRAME, Samples, samples
from agent.core.diagnosis import grave_fault
from agent.core.phrase_search import only_starts_a_word
from agent.core.scheduling import Urgency
from agent.core.tape import Tape
from agent.models.whisper import Cue
from agent.pipeline.calls import Call, CallWatcher, Proposal, likely_starts
from agent.pipeline.judge import Span
from agent.pipeline.room import Room
from agent.pipeline.spotter import Spotter
from agent.pipeline.turns import this_stream
from agent.pipeline.typed import TypedProposer

# These are clarities: see `Chance.clarity`.
CLEAR = 0.8
WORTH_A_SECOND_LOOK = 0.25
CLEAR_ON_SECOND_LOOK = 0.46
CLEAR_IN_QUIET = 0.58
LEAST_LEAD = 9.5
"""Log odds over other talk. Talk comes nearer to a phrase that Whisper finds easy to write, and so do real calls."""
MOST_DEMANDED = 0.7
CLEAR_IF_SPELT_OUT = 0.35
SPELT_OUT_SCORE = -2.5
NOISE_MEMORY = samples(2.5)
"""Long enough for running talk to hold a pause."""
FAULT_MEMORY = samples(1.25)
CNN_WEIGHT = 0.14
CNN_DOUBT_WEIGHT = 0.1
SENSITIVITY_RANGE = 0.3
PAUSE_IN_TALK = samples(1)
RUN_ON = 7 * FRAME
"""Enough of a longer word to read it by."""


class WakeWatcher(CallWatcher):
    def __init__(self, room: Room) -> None:
        super().__init__(room)
        self._room = room
        self._typed = TypedProposer(room)
        self._held: list[Proposal] = []

    def _proposals(self, spotter: Spotter, hasty: bool) -> Iterator[Proposal]:
        """A call out of quiet is answered at once. In talk, "Alexa" is more often the start of "Alexander"."""
        due_by = self._tape.now - RUN_ON
        # One that fell due while no call was listened for is dropped.
        due = [proposal for proposal in self._held if due_by - FRAME < proposal.end <= due_by]
        self._held = [proposal for proposal in self._held if proposal.end > due_by]
        yield from due
        for proposal in chain(super()._proposals(spotter, hasty), self._typed.propose(spotter)):
            amid_talk = _is_amid_talk(proposal, spotter)
            placed = replace(proposal, amid_talk=amid_talk, heard_out=amid_talk and not hasty)
            if placed.heard_out and placed.end > due_by:
                self._held.append(placed)
            else:
                yield placed

    def _confirm(self, call: Call, earliest: Samples) -> Call | None:
        if call.unconfirmed is None:
            return call
        # The utterance must follow what was said during the wait, which may be the television's.
        heard = call.heard - RUN_ON * call.unconfirmed.heard_out
        with this_stream.doing(Urgency.WAKE):
            return confirm(self._room, call.unconfirmed, earliest, heard)


def confirm(room: Room, proposal: Proposal, earliest: Samples, heard: Samples) -> Call | None:
    engine = room.engine
    # The CNN takes "Alexis" for "Alexa" too. Only where bad sound blurs Whisper's hearing does it add anything.
    sounds_good = _sounds_good(room.tape, proposal)
    # Talk has a chance to sound like a typed phrase at every syllable.
    is_strict = sounds_good and (bool(proposal.cnn) or proposal.amid_talk)
    credit = min(_cnn_credit(proposal.cnn), 0 if is_strict else 1)
    credit += SENSITIVITY_RANGE * (engine.config.wake.sensitivity - 0.5)
    clarity, start = -math.inf, earliest
    # Whisper scores how a window starts, so a phrase in the middle of talk needs the right start.
    for other in dict.fromkeys(max(start, earliest) for start in proposal.starts):
        if clarity + credit < CLEAR and other < proposal.end:
            clarity, start = max((clarity, start), (_clarity(room, proposal, other), other))
    if clarity + credit < WORTH_A_SECOND_LOOK:
        return None
    if is_doubtful := clarity + credit < CLEAR:
        if careful := engine.recognizer.has_time_for_second_look:
            clarity = _clarity(room, proposal, start, careful)
        leading = min(MOST_DEMANDED, -LEAST_LEAD / engine.chance(proposal.phrase)[careful])
        needed = max(CLEAR_IN_QUIET if is_strict else CLEAR_ON_SECOND_LOOK, leading if sounds_good else 0)
        may_be_spelling = careful and not proposal.cnn and clarity + credit >= max(CLEAR_IF_SPELT_OUT, leading)
        if clarity + credit < needed and not (may_be_spelling and _fits_once_spelt_out(room, proposal, start)):
            return None
    if (is_doubtful or proposal.heard_out) and _runs_on(room, proposal, start):
        return None
    return Call(proposal.phrase, start, proposal.end, min(1.0, clarity + _cnn_credit(proposal.cnn)), heard)


def _is_amid_talk(proposal: Proposal, spotter: Spotter) -> bool:
    start, earliest = spotter.burst.start, min(likely_starts(proposal.phrase, proposal.end))
    return spotter.follows_talk(PAUSE_IN_TALK) or (start is not None and start < earliest)


def _runs_on(room: Room, proposal: Proposal, start: Samples) -> bool:
    recognizer, phrase = room.engine.recognizer, proposal.phrase
    window = recognizer.hear(room.tape.audio(start, min(room.tape.now, proposal.end + RUN_ON)))
    return only_starts_a_word(recognizer.opening(window, phrase.written, Cue(phrase.spoken_in)), phrase.written)


def _sounds_good(tape: Tape, proposal: Proposal) -> bool:
    start, end = max(tape.start, proposal.end - FAULT_MEMORY), proposal.end
    return not (Span.of(tape, end - NOISE_MEMORY, end).is_noisy or grave_fault(tape.audio(start, end)))


def _cnn_credit(probability: float) -> float:
    """Talk that sounds like a phrase to Whisper seldom does to the CNN, so its doubt counts against a call."""
    return CNN_WEIGHT * probability**2 + CNN_DOUBT_WEIGHT * math.log(probability) if probability else 0


def _fits_once_spelt_out(room: Room, proposal: Proposal, start: Samples) -> bool:
    """A made-up name scores low for its spelling alone, unless Whisper has just read it."""
    audio, phrase = room.tape.audio(start, proposal.end), proposal.phrase
    # On a scrap too short to hold the phrase, Whisper only repeats its prompt.
    if start > max(likely_starts(phrase, proposal.end)):
        return False
    cue = Cue(phrase.spoken_in, prompt=f"{phrase.written}.")
    return room.engine.recognizer.score_start(audio, phrase.written, cue, careful=True) >= SPELT_OUT_SCORE


def _clarity(room: Room, proposal: Proposal, start: Samples, careful: bool = False) -> float:
    audio, phrase = room.tape.audio(start, proposal.end), proposal.phrase
    score = room.engine.recognizer.score_start(audio, phrase.written, Cue(phrase.spoken_in), careful)
    return room.engine.chance(phrase).clarity(score, careful)
