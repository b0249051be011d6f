"""An utterance that is decoded here, as it is spoken."""

from agent.core.agreement import Captions
from agent.core.audio import Samples
from agent.core.opening import Opening
from agent.core.pace import COMMAND_PAUSE, LONGEST_UTTERANCE, PARTIAL_INTERVAL, POST_ROLL
from agent.core.scheduling import Urgency
from agent.events import Event, Partial
from agent.pipeline.finals import finals_of
from agent.pipeline.listening import Listening
from agent.pipeline.outcome import Outcome
from agent.pipeline.recognizer import Reading
from agent.pipeline.room import Room
from agent.pipeline.transcriber import Transcriber
from agent.pipeline.turns import this_stream


class Utterance(Listening):
    def __init__(self, room: Room, opening: Opening, now: Samples) -> None:
        self._room = room
        self._recognizer = room.engine.recognizer
        self._captions = Captions()
        self._last_caption = ("", "")
        self._last_partial: Samples = now
        self._outcome: Outcome | None = None
        super().__init__(room, opening, now)

    def use_spare_time(self) -> list[Event] | None:
        endpointer = self._endpointer
        if endpointer.start is None:
            return None
        if endpointer.pause >= endpointer.post_roll:
            known, outcome = self._outcome, self._outlook()
            if outcome is not known:
                return self._caption(outcome.first.reading, outcome.end)
            # A second look cannot be stopped, so it waits a little where the speaker is likely to go on.
            likely_over = endpointer.pause >= COMMAND_PAUSE or not outcome.sounds_open
            return [] if likely_over and not endpointer.stirring and outcome.prepare("final", "is_doubtful") else None
        if endpointer.pause:
            self._recognizer.turns.expect_final()
        elif endpointer.now - self._last_partial >= PARTIAL_INTERVAL and self._recognizer.has_time_for_partial:
            self._last_partial = endpointer.now
            with this_stream.doing(Urgency.ROUTINE):
                return self._caption(self._transcriber.draft(endpointer.now), endpointer.now)
        return None

    def _begin(self, opening: Opening) -> None:
        self._transcriber = Transcriber(self._room, opening)
        self._last_partial = self._endpointer.now

    def _keep_up(self, spoken: Samples) -> list[Event]:
        transcriber, now = self._transcriber, self._endpointer.now
        too_long = spoken >= LONGEST_UTTERANCE
        if too_long or now - transcriber.window_start >= self._room.engine.pace.window:
            transcriber.slide(self._endpointer)
        if not too_long:
            return []
        start = transcriber.window_start
        self.sequel = Opening(start, language=transcriber.language, cut=True, context=transcriber.committed)
        return self._stamp(finals_of(self._room, transcriber, None, cut=True), start)

    def _outlook(self) -> Outcome:
        if self._outcome is None or self._outcome.end != self._window_end:
            self._outcome = Outcome(self._room, self._transcriber, self._window_end)
            this_stream.stage_seconds.clear()
        return self._outcome

    def _finals(self) -> list[Event]:
        room, outcome = self._room, self._outlook()
        room.talk, room.talk_end = () if outcome.final.objection or outcome.acts else outcome.final.words, outcome.end
        events = finals_of(room, self._transcriber, outcome.final, self.opening.cut)
        return self._stamp(events, self._endpointer.end)

    def _caption(self, reading: Reading, end: Samples) -> list[Event]:
        if not self._recognizer.gives_partials or self._transcriber.judge(reading, end).objection:
            return []
        text, stable = caption = self._captions.feed(self._transcriber.words(reading))
        if caption == self._last_caption:
            return []
        self._last_caption = caption
        return [Partial(text=text, stable=stable, **self._fields(self._endpointer.end))]

    @property
    def _window_end(self) -> Samples:
        # The end moves back when faint talk proves to be someone else's, perhaps to before the window.
        return max(super()._window_end, min(self._endpointer.now, self._transcriber.window_start + POST_ROLL))
