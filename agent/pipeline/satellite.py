"""A stream whose woken audio is decoded by a worker. Nothing here loads Whisper."""

import uuid
from collections.abc import Callable

from agent.config import Config, Phrase
from agent.core.audio import FRAME, Samples, samples, to_pcm
from agent.core.jobs import Answer, Called, Job
from agent.core.opening import Opening
from agent.events import Event, Transcript
from agent.io.claims import Board
from agent.io.workers import Workers
from agent.pipeline.calls import CallWatcher
from agent.pipeline.ears import Ears
from agent.pipeline.flow import Flow
from agent.pipeline.listening import Listening
from agent.pipeline.lone_words import LoneWordWatcher
from agent.pipeline.place import Place
from agent.pipeline.turns import this_stream

STRICT_PROBABILITY = 0.9
"""No Whisper confirms a word before it wakes, or before its audio is sent."""
ASKING_PAUSE = 7 * FRAME
"""Longer than the gaps between words, each of which would cost a worker a decode."""
LONGEST_SPEECH = samples(20)
"""A worker reads it in one window."""


def satellite_ears(config: Config) -> Ears:
    ears = Ears(config, live=True)
    if typed := [phrase.text for phrase in ears.phrases if not phrase.label]:
        raise ears.unknown_word("wake.phrases: a satellite has no Whisper, and", typed[0])
    return ears


class SatelliteSession(Flow):
    def __init__(
        self, name: str, ears: Ears, workers: Workers, emit: Callable[[Event], None], board: Board | None = None
    ) -> None:
        self._workers = workers
        place = Place(name, name, ears, ears.config.speech.languages[0])
        super().__init__(place, LoneWordWatcher(place, STRICT_PROBABILITY), emit, board)

    def _watch_for_calls(self) -> CallWatcher:
        return CallWatcher(self._place, STRICT_PROBABILITY)

    def _listen(self, opening: Opening, now: Samples) -> "SentUtterance":
        return SentUtterance(self._place, opening, now, self._workers)


class SentUtterance(Listening):
    def __init__(self, place: Place, opening: Opening, now: Samples, workers: Workers) -> None:
        self._workers = workers
        self._answered: tuple[Samples, Answer] | None = None
        super().__init__(place, opening, now)

    def use_spare_time(self) -> list[Event] | None:
        if self._endpointer.start is None or self._endpointer.pause < max(ASKING_PAUSE, self._endpointer.post_roll):
            return None
        known = self._answered
        self._outlook()
        return None if self._answered is known else []

    def _begin(self, opening: Opening) -> None:
        self._speech = opening

    def _keep_up(self, spoken: Samples) -> list[Event]:
        return self._finals_of(self._ask(cut=True)) if spoken >= LONGEST_SPEECH else []

    def _outlook(self) -> Answer:
        if self._answered is None or self._answered[0] != self._window_end:
            self._answered = self._window_end, self._ask(self.opening.cut)
        return self._answered[1]

    def _finals(self) -> list[Event]:
        return self._finals_of(self._outlook())

    def _finals_of(self, answer: Answer) -> list[Event]:
        if isinstance(first := answer.finals[0], Transcript):
            self._place.language = first.language
        return self._stamp(answer.finals, self._endpointer.end)

    def _ask(self, cut: bool) -> Answer:
        tape, opening = self._place.tape, self.opening
        sounds = tape.sounds(opening.start, self._window_end)
        end = tape.now - (tape.now - self._window_end) // FRAME * FRAME
        start = end - len(sounds) * FRAME
        called = None
        if caller := opening.caller:
            phrase = Phrase(text=opening.lead, language=opening.language)
            called = Called(phrase=phrase, end=opening.lead_end, score=STRICT_PROBABILITY, rival_db=caller.rival_db)
        job = Job(
            id=uuid.uuid4().hex,
            start=start,
            pcm=to_pcm(tape.audio(start, end)),
            sounds=[(sound.probability, sound.level_db) for sound in sounds],
            speech_start=min(end, max(start, self._speech.start)),
            lead=bool(self._speech.lead),
            cut=cut,
            called=called,
            last_language=self._place.language,
        )
        this_stream.stage_seconds.clear()
        with this_stream.timing("broker"):
            answer = self._workers.ask(self._place.name, job)
            this_stream.stage_seconds.update(answer.stage_seconds)
        return answer
