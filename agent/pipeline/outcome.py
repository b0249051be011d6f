"""What an utterance comes to, if it ends at a given pause."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from agent.core.audio import Samples
from agent.core.hallucination import loops
from agent.core.intents import Command, Refusal, Scorer
from agent.core.words import Word, join, letters, rival_texts, sounds_complete
from agent.pipeline.recognizer import Reading
from agent.pipeline.room import Room
from agent.pipeline.transcriber import Transcriber
from agent.pipeline.turns import this_stream

TRUSTED_COMMAND_MEAN = -0.5
"""Spelling out a sentence of the grammar is evidence too, so such a draft may score lower than other text."""
TRUSTED_NOISY_COMMAND_MEAN = -0.2
"""In noise the draft drops soft words, and what is left can be another command."""

LEAST_CLOSING_LOG_PROB = -2.3
DRAFT_COMMAND_MARGIN = 2.0
DRAFT_COMMAND_SLACK = 2
NEVER_MIND = "HassNevermind"
FEW_WORDS = 6
BARE_NEGATION_WORDS = 3
"""After "please don't" the rest is awaited, or it would act as an utterance of its own."""


@dataclass(frozen=True)
class Understanding:
    reading: Reading
    words: Sequence[Word]
    objection: str | None
    meaning: Command | Refusal | None
    """None with intents off, or with an objection."""
    settled: bool
    """Whether a second look would be a waste."""


class Outcome:
    """An `Outlook`. Each step is worked out once, when it is first needed or when there is time to spare."""

    def __init__(self, room: Room, transcriber: Transcriber, end: Samples) -> None:
        self._room = room
        self._transcriber = transcriber
        self._matcher = room.engine.matcher_for(transcriber.language or room.language)
        self.end = end

    @cached_property
    def first(self) -> Understanding:
        return self._understand(self._transcriber.draft(self.end), mend=False)

    @cached_property
    def final(self) -> Understanding:
        final = self.first
        if not final.settled:
            final = self._understand(self._transcriber.second_look(self.end, final.reading), mend=True)
        does_something = isinstance(final.meaning, Command) and final.meaning.name != NEVER_MIND
        if self.first.meaning == Refusal("negated") and does_something:
            return replace(final, meaning=Refusal("ambiguous"))
        if self._is_disputed(final):
            return replace(final, meaning=Refusal("ambiguous"))
        if final.meaning == Refusal("no_match") and (drafted := self._drafted_command(final)):
            return drafted
        if final.meaning == Refusal("no_match") and not self._transcriber.committed:
            for language in self.first.reading.other_languages[:1]:
                other = self._understand(self._transcriber.draft(self.end, language), mend=False)
                if other.settled and isinstance(other.meaning, Command):
                    return other
        if final.objection or final.meaning not in (None, Refusal("no_match")):
            return final
        fault = self._transcriber.misleading_fault(final.reading, self.end)
        return replace(final, objection=fault, meaning=None) if fault else final

    def prepare(self, *steps: str) -> bool:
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
        may_be_misheard = first.meaning == Refusal("no_match") and len(first.words) <= FEW_WORDS and not first.settled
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

    def _is_disputed(self, final: Understanding) -> bool:
        """Whether the two models heard two commands, and the second has little to say for its own."""
        drafted, own = self.first.meaning, final.meaning
        if not (isinstance(drafted, Command) and isinstance(own, Command)) or drafted.does_the_same_as(own):
            return False
        return not letters(own.text).startswith(letters(drafted.text)) and self._is_as_likely(drafted, own.text, final)

    def _is_as_likely(self, drafted: Command, text: str, final: Understanding) -> bool:
        own, other = self._transcriber.score(final.reading, self.end, [text, drafted.text])
        return own - other < DRAFT_COMMAND_MARGIN

    def _drafted_command(self, final: Understanding) -> Understanding | None:
        """The second look may only have misheard a word of a command that the draft had right, or nearly."""
        first = self.first
        if first.meaning is None and not first.objection and final.reading is not first.reading:
            first = self._understand(first.reading, mend=True)
        if not isinstance(first.meaning, Command):
            return None
        # A score says nothing of what follows a text, so one that leaves out "tomorrow" would always win.
        if len(letters(join(final.words))) > len(letters(first.meaning.text)) + DRAFT_COMMAND_SLACK:
            return None
        return first if self._is_as_likely(first.meaning, join(final.words), final) else None

    def _understand(self, reading: Reading, mend: bool) -> Understanding:
        words = self._transcriber.words(reading)
        decode = reading.decode
        verdict = self._transcriber.judge(reading, self.end)
        settled = not (verdict.doubtful or (verdict.surely_speech and self._transcriber.is_running_talk(self.end)))
        understanding = Understanding(reading, words, verdict.objection, None, settled)
        if verdict.objection or self._matcher is None:
            return understanding
        needs_mending = False

        def score(texts: Sequence[str]) -> Sequence[float]:
            nonlocal needs_mending
            needs_mending = True
            return self._transcriber.score(reading, self.end, texts) if mend else [0.0] * len(texts)

        meaning = self._match(join(words), decode.language, score)
        if needs_mending:
            return replace(understanding, meaning=meaning if mend else None, settled=False)
        if isinstance(meaning, Refusal):
            # A command that stops short has most likely lost its last word.
            stops_short = self._matcher.is_unfinished(join(words), decode.language)
            is_near = meaning.reason == "no_match" and self._matcher.is_familiar(join(words), decode.language)
            return replace(understanding, meaning=meaning, settled=settled and not (stops_short or is_near))
        if self._is_contested(meaning, words, decode.language):
            return replace(understanding, meaning=Refusal("ambiguous"), settled=False)
        least_mean = TRUSTED_NOISY_COMMAND_MEAN if verdict.is_noisy else TRUSTED_COMMAND_MEAN
        trusted = verdict.surely_speech and decode.mean_log_prob > least_mean and not loops(decode)
        return replace(understanding, meaning=meaning, settled=trusted)

    def _is_contested(self, command: Command, words: Sequence[Word], language: str) -> bool:
        """Whether Whisper all but wrote another command: "off" for "on", or "50" for "15"."""
        rivals = (self._match(text, language, None) for text in rival_texts(words))
        return any(
            isinstance(rival, Command) and rival.exact and not rival.does_the_same_as(command) for rival in rivals
        )

    def _match(self, text: str, language: str, score: Scorer | None) -> Command | Refusal:
        assert self._matcher
        with this_stream.timing("match"):
            return self._matcher.match(text, language, self._room.area, score)
