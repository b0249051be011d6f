"""What an utterance comes to, if it ends at a given pause."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

from agent.core.audio import Samples
from agent.core.intents import Command, Refusal
from agent.core.words import join, sounds_complete
from agent.pipeline.interpreter import Interpreter, Understanding
from agent.pipeline.room import Room
from agent.pipeline.transcriber import Transcriber

LEAST_CLOSING_LOG_PROB = -2.3
SHORT_COMMAND_WORDS = 6
BARE_NEGATION_WORDS = 3
"""After "please don't" the rest is awaited, or it would act as an utterance of its own."""


class Outcome:
    """An `Outlook`. Each step is worked out once, when it is first needed or when there is time to spare."""

    def __init__(self, room: Room, transcriber: Transcriber, end: Samples) -> None:
        self._transcriber = transcriber
        self._interpreter = Interpreter(room, transcriber, end)
        self._matcher = self._interpreter.matcher
        self.end = end

    @cached_property
    def first(self) -> Understanding:
        return self._interpreter.understand(self._transcriber.draft(self.end), mend=False)

    @cached_property
    def final(self) -> Understanding:
        final = first = self.first
        if not first.settled:
            second = self._interpreter.understand(self._transcriber.second_look(self.end, first.reading), mend=True)
            final = self._interpreter.reconcile(first, second)
        if final.meaning == Refusal("no_match") and not self._transcriber.committed:
            for language in self.first.reading.other_languages[:1]:
                other = self._interpreter.understand(self._transcriber.draft(self.end, language), mend=False)
                if other.settled and isinstance(other.meaning, Command):
                    return other
        if final.objection or final.meaning not in (None, Refusal("no_match")):
            return final
        fault = self._transcriber.misleading_fault(final.reading, self.end)
        return replace(final, objection=fault, meaning=None) if fault else final

    def prepare(self, *steps: Literal["final", "is_doubtful"]) -> bool:
        """Works out the first of these that is not yet known, ahead of need. Tells whether there was one."""
        step = next((step for step in steps if step not in vars(self)), None)
        if step:
            getattr(self, step)
        return step is not None

    @property
    def is_finished_command(self) -> bool:
        first = self.first
        if self._matcher is None or first.objection:
            return False
        may_be_misheard = (
            first.meaning == Refusal("no_match") and len(first.words) <= SHORT_COMMAND_WORDS and not first.settled
        )
        if isinstance(first.meaning, Refusal) and (not may_be_misheard or self.stops_short):
            return False
        return self.acts and not self.may_go_on

    @cached_property
    def is_doubtful(self) -> bool:
        first = self.first
        if not first.settled or first.objection or self.sounds_open or self.acts:
            return not first.settled
        return self._transcriber.closing_log_prob(first.reading, self.end) < LEAST_CLOSING_LOG_PROB

    @property
    def acts(self) -> bool:
        return isinstance(self.final.meaning, Command)

    @property
    def may_go_on(self) -> bool:
        return isinstance(self.final.meaning, Command) and not self.final.meaning.finished

    @property
    def is_nothing(self) -> bool:
        return not self._transcriber.committed and (not self.final.words or self.final.objection == "no_speech")

    @property
    def sounds_open(self) -> bool:
        first = self.first
        return not (first.objection or isinstance(first.meaning, Command) or sounds_complete(join(first.words)))

    @cached_property
    def stops_short(self) -> bool:
        first = self.first
        if first.meaning == Refusal("negated") and len(first.words) <= BARE_NEGATION_WORDS:
            return True
        if first.objection or self._matcher is None or isinstance(first.meaning, Command):
            return False
        return self._matcher.is_unfinished(join(first.words), first.reading.decode.language)
