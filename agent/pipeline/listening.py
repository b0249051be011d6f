"""One utterance, from its first frame to its one outcome, wherever it is decoded."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agent.core.audio import Samples, seconds
from agent.core.caller import SOFT_ENDING
from agent.core.ending import Outlook, is_over
from agent.core.endpointing import Endpointer
from agent.core.opening import Opening
from agent.core.pace import PRE_ROLL
from agent.core.sound import Sound
from agent.events import Event, Rejected
from agent.pipeline.place import Place
from agent.pipeline.turns import this_stream


class Listening(ABC):
    def __init__(self, place: Place, opening: Opening, now: Samples) -> None:
        self.id = uuid.uuid4().hex
        self.opening = opening
        self.sequel: Opening | None = None
        """Set if the length limit ended this one."""
        self._place = place
        self._await_speech(now, opening.start)
        if opening.lead or opening.context:
            self._endpointer.start = max(opening.lead_end, opening.start)
            self._begin(opening)

    @abstractmethod
    def use_spare_time(self) -> list[Event] | None:
        """Does one step of the work that may be skipped, or gives None if there is none."""

    @abstractmethod
    def _begin(self, opening: Opening) -> None:
        """The speech starts here."""

    @abstractmethod
    def _keep_up(self, spoken: Samples) -> list[Event]:
        """The speech goes on. Gives the final events at the length limit."""

    @abstractmethod
    def _outlook(self) -> Outlook: ...

    @abstractmethod
    def _finals(self) -> list[Event]: ...

    @property
    def silent_until(self) -> Samples:
        """Nothing was said to it before this."""
        return self._endpointer.now if self._endpointer.start is None else self._endpointer.start

    def feed(self, sound: Sound, ahead: Sequence[Sound] = ()) -> list[Event]:
        """Gives the final events once it is over. `ahead` is what has been heard since, while a decode ran."""
        endpointer = self._endpointer
        was_waiting = endpointer.start is None
        endpointer.feed(sound)
        now = endpointer.now
        if endpointer.start is None:
            return [self.reject("no_speech")] if now >= self.opening.deadline else []
        if was_waiting:
            start = max(self._earliest, self._place.tape.onset(endpointer.start) - PRE_ROLL)
            self._begin(replace(self.opening, start=start, lead=""))
        if not endpointer.pause:
            return self._keep_up(now - endpointer.start)
        resumed = any(map(endpointer.would_resume, ahead))
        if not is_over(endpointer, self._place.engine.pace, self._outlook, endpointer.end - endpointer.start, resumed):
            return []
        is_only_the_rival = endpointer.drowned and endpointer.end - endpointer.start <= SOFT_ENDING
        if now < self.opening.deadline and (is_only_the_rival or self._outlook().is_nothing):
            self._await_speech(now, self._window_end)
            return []
        return self._finals()

    def finish(self) -> list[Event]:
        """Ends here, with what has been said."""
        return [self.reject("no_speech")] if self._endpointer.start is None else self._finals()

    def reject(self, reason: str) -> Event:
        end = self._endpointer.now if self._endpointer.start is None else self._endpointer.end
        return Rejected(reason=reason, timings_ms=self._timings_ms(end), **self._fields(end))

    def _await_speech(self, now: Samples, earliest: Samples) -> None:
        if self.opening.caller:
            self.opening.caller.start_over()
        self._endpointer = Endpointer(now, self.opening.caller)
        self._earliest = earliest
        this_stream.stage_seconds.clear()

    @property
    def _window_end(self) -> Samples:
        return min(self._endpointer.now, self._endpointer.end + self._endpointer.post_roll)

    def _stamp(self, events: Sequence[Event], end: Samples) -> list[Event]:
        """Makes these the finals of this utterance, as of now."""
        timings_ms = self._timings_ms(end)
        measured = {"timings_ms": timings_ms, "latency_ms": timings_ms["pause"] + timings_ms["backlog"]}
        return [event.restamped(**measured, **self._fields(end)) for event in events]

    def _timings_ms(self, end: Samples) -> dict[str, int]:
        waits = {"pause": seconds(self._endpointer.now - end), "backlog": self._place.lag_seconds()}
        return {stage: round(1000 * took) for stage, took in (waits | this_stream.stage_seconds).items()}

    def _fields(self, end: Samples) -> dict[str, Any]:
        start = self.opening.start if self._endpointer.start is None else self._endpointer.start
        return {"source": self._place.name, "utterance": self.id, "start": seconds(start), "end": seconds(end)}
