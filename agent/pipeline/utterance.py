"""One utterance, from its first frame to its one outcome."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agent.core.agreement import Captions
from agent.core.audio import Samples, seconds
from agent.core.endpointing import Endpointer
from agent.core.intents import Command
from agent.core.opening import Opening
from agent.core.pace import (
    COMMAND_PAUSE,
    DROWNED_PAUSE,
    LONGEST_COMMAND,
    LONGEST_UTTERANCE,
    PARTIAL_INTERVAL,
    POST_ROLL,
    PRE_ROLL,
    SOFT_EDGES,
)
from agent.core.sound import Sound
from agent.events import Event, Partial, Rejected
from agent.pipeline.finals import meaning_of, transcript_of
from agent.pipeline.outcome import Outcome, Understanding
from agent.pipeline.recognizer import Reading
from agent.pipeline.room import Room
from agent.pipeline.transcriber import Transcriber


class Utterance:
    def __init__(self, room: Room, opening: Opening, now: Samples) -> None:
        self.id = uuid.uuid4().hex
        self.opening = opening
        self.sequel: Opening | None = None
        """Set if the length limit ended this one."""
        self._room = room
        self._pace = room.engine.pace
        self._captions = Captions()
        self._last_caption = ("", "")
        self._outcome: Outcome | None = None
        self._transcriber: Transcriber | None
        self._last_partial: Samples = now
        self._await_speech(now, opening.start)
        if opening.lead or opening.context:
            self._endpointer.start = max(opening.lead_end, opening.start)
            self._transcriber = Transcriber(room, opening)

    @property
    def silent_until(self) -> Samples:
        """Nothing was said to it before this."""
        return self._endpointer.now if self._endpointer.start is None else self._endpointer.start

    def feed(self, sound: Sound, ahead: Sequence[Sound] = ()) -> list[Event]:
        """Gives the final events once it is over. `ahead` is what has been heard since, while a decode ran."""
        endpointer = self._endpointer
        endpointer.feed(sound)
        now = endpointer.now
        if endpointer.start is None:
            return [self.reject("no_speech")] if now >= self.opening.deadline else []
        if self._transcriber is None:
            start = max(self._earliest, self._room.tape.onset(endpointer.start) - PRE_ROLL)
            self._transcriber = Transcriber(self._room, replace(self.opening, start=start, lead=""))
            self._last_partial = endpointer.start
        transcriber = self._transcriber
        if endpointer.pause:
            if not self._is_over(any(map(endpointer.would_resume, ahead))):
                return []
            if now < self.opening.deadline and self._heard_nothing():
                self._await_speech(now, self._current_outcome().end)
                return []
            return self.finish()
        too_long = now - endpointer.start >= LONGEST_UTTERANCE
        if too_long or now - transcriber.window_start >= self._pace.window:
            transcriber.slide(now, endpointer.seam((transcriber.window_start + now) // 2))
        if too_long:
            self.sequel = Opening(
                transcriber.window_start,
                language=transcriber.language,
                cut=True,
                context=transcriber.committed,
            )
            return self._conclude(None, transcriber.window_start)
        return []

    def use_spare_time(self) -> list[Event] | None:
        """Does one step of the work that may be skipped, or gives None if there is none."""
        endpointer, transcriber = self._endpointer, self._transcriber
        if transcriber is None:
            return None
        if endpointer.pause >= POST_ROLL:
            if self._outcome is None or self._outcome.end != self._window_end:
                outcome = self._current_outcome()
                return self._caption(transcriber, outcome.first.reading, outcome.end)
            # A second look cannot be stopped, so it waits a little where the speaker is likely to go on.
            likely_over = endpointer.pause >= COMMAND_PAUSE or not self._outcome.sounds_open
            return [] if likely_over and not endpointer.stirring and self._outcome.prepare() else None
        due = endpointer.now - self._last_partial >= PARTIAL_INTERVAL
        if due and not endpointer.pause and self._room.engine.recognizer.has_time_for_partial:
            self._last_partial = endpointer.now
            return self._caption(transcriber, transcriber.draft(endpointer.now), endpointer.now)
        return None

    def finish(self) -> list[Event]:
        """Ends here, with what has been said."""
        if self._transcriber is None:
            return [self.reject("no_speech")]
        return self._conclude(self._current_outcome().final, self._endpointer.end)

    def reject(self, reason: str) -> Event:
        end = self._endpointer.now if self._endpointer.start is None else self._endpointer.end
        return Rejected(reason=reason, **self._fields(end))

    def _await_speech(self, now: Samples, earliest: Samples) -> None:
        if self.opening.caller:
            self.opening.caller.start_over()
        self._endpointer = Endpointer(now, self.opening.caller)
        self._transcriber = None
        self._earliest = earliest

    def _is_over(self, resumed: bool) -> bool:
        endpointer = self._endpointer
        pause = endpointer.pause - (DROWNED_PAUSE if endpointer.drowned else 0)
        if pause >= self._pace.long_pause:
            return True
        if pause < COMMAND_PAUSE or endpointer.stirring:
            return False
        is_early = pause < self._pace.open_pause
        is_silent = endpointer.silence >= COMMAND_PAUSE
        if is_early and pause < self._pace.pause + min(SOFT_EDGES, endpointer.pause - endpointer.silence):
            may_be_command = self._room.engine.grammar.matcher and endpointer.end - self._start < LONGEST_COMMAND
            return bool(may_be_command and is_silent and not resumed and self._current_outcome().is_finished_command)
        outcome = self._current_outcome()
        if outcome.stops_short or (is_early and outcome.sounds_open):
            return False
        meaning = outcome.final.meaning
        return not isinstance(meaning, Command) or not (resumed or (is_early and not (meaning.finished and is_silent)))

    def _current_outcome(self) -> Outcome:
        assert self._transcriber
        if self._outcome is None or self._outcome.end != self._window_end:
            self._outcome = Outcome(self._room, self._transcriber, self._window_end)
        return self._outcome

    def _heard_nothing(self) -> bool:
        assert self._transcriber
        return not self._transcriber.committed and self._current_outcome().is_nothing

    def _caption(self, transcriber: Transcriber, reading: Reading, end: Samples) -> list[Event]:
        if not self._room.engine.recognizer.has_time_for_partial or transcriber.judge(reading, end).objection:
            return []
        text, stable = caption = self._captions.feed(transcriber.words(reading))
        if caption == self._last_caption:
            return []
        self._last_caption = caption
        return [Partial(text=text, stable=stable, **self._fields(self._endpointer.end))]

    def _conclude(self, ending: Understanding | None, end: Samples) -> list[Event]:
        """With no `ending`, or one that the filter objects to, only the committed words are left."""
        transcriber = self._transcriber
        assert transcriber
        timed = self._room.engine.config.speech.word_timestamps
        words, language, meaning = transcriber.committed, transcriber.language, None
        if ending and not ending.objection:
            words, language = transcriber.words(ending.reading, timed), ending.reading.decode.language
            meaning = None if self.opening.cut or transcriber.lost else ending.meaning
        if not words or not language:
            return [self.reject((ending and ending.objection) or transcriber.lost or "no_speech")]
        self._room.language = language
        fields = self._fields(end)
        latency_seconds = seconds(self._endpointer.now - end) + self._room.lag_seconds()
        transcript = transcript_of(words, language, latency_seconds, timed, fields)
        has_intents = self._room.engine.grammar.matcher is not None
        return [transcript, meaning_of(transcript, meaning, fields)] if has_intents else [transcript]

    @property
    def _window_end(self) -> Samples:
        assert self._transcriber
        # The end moves back when faint talk proves to be someone else's, perhaps to before the window.
        return min(self._endpointer.now, max(self._endpointer.end, self._transcriber.window_start) + POST_ROLL)

    @property
    def _start(self) -> Samples:
        return self.opening.start if self._endpointer.start is None else self._endpointer.start

    def _fields(self, end: Samples) -> dict[str, Any]:
        return {
            "source": self._room.name,
            "utterance": self.id,
            "start": seconds(self._start),
            "end": seconds(end),
        }
