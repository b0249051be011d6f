"""What each reading of an utterance means, and which to believe where two differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent.core.audio import Samples
from agent.core.hallucination import loops
from agent.core.intents import Command, Refusal, Scorer
from agent.core.words import Word, join, letters, rival_texts
from agent.pipeline.recognizer import Reading
from agent.pipeline.room import Room
from agent.pipeline.transcriber import Transcriber
from agent.pipeline.turns import this_stream

TRUSTED_COMMAND_MEAN = -0.5
"""Spelling out a sentence of the grammar is evidence too, so such a draft may score lower than other text."""
TRUSTED_NOISY_COMMAND_MEAN = -0.2
"""In noise the draft drops soft words, and what is left can be another command. A question changes nothing."""
DRAFT_COMMAND_MARGIN = 2.0
"""The lead in log probability that the second look's text needs over a command that the draft heard."""
DRAFT_COMMAND_SLACK = 2
"""In letters."""


@dataclass(frozen=True)
class Understanding:
    reading: Reading
    words: Sequence[Word]
    objection: str | None
    meaning: Command | Refusal | None
    """None with intents off, or with an objection."""
    settled: bool
    """Whether a second look would be a waste."""


class Interpreter:
    def __init__(self, room: Room, transcriber: Transcriber, end: Samples) -> None:
        self._room = room
        self._transcriber = transcriber
        self._end = end
        self.matcher = room.engine.matcher_for(transcriber.language or room.language)

    def understand(self, reading: Reading, mend: bool) -> Understanding:
        words = self._transcriber.words(reading)
        decode = reading.decode
        verdict = self._transcriber.judge(reading, self._end)
        settled = not (verdict.doubtful or (verdict.surely_speech and self._transcriber.is_running_talk(self._end)))
        understanding = Understanding(reading, words, verdict.objection, None, settled)
        if verdict.objection or self.matcher is None:
            return understanding
        needs_mending = False

        def score(texts: Sequence[str]) -> Sequence[float]:
            nonlocal needs_mending
            needs_mending = True
            return self._transcriber.score(reading, self._end, texts) if mend else [0.0] * len(texts)

        meaning = self._match(join(words), decode.language, score)
        if needs_mending:
            return replace(understanding, meaning=meaning if mend else None, settled=False)
        if isinstance(meaning, Refusal):
            # A command that stops short has most likely lost its last word.
            stops_short = self.matcher.is_unfinished(join(words), decode.language)
            is_near = meaning.reason == "no_match" and self.matcher.is_familiar(join(words), decode.language)
            return replace(understanding, meaning=meaning, settled=settled and not (stops_short or is_near))
        if self._is_contested(meaning, words, decode.language):
            return replace(understanding, meaning=Refusal("ambiguous"), settled=False)
        least_mean = TRUSTED_NOISY_COMMAND_MEAN if verdict.is_noisy and not meaning.only_asks else TRUSTED_COMMAND_MEAN
        trusted = verdict.surely_speech and decode.mean_log_prob > least_mean and not loops(decode)
        return replace(understanding, meaning=meaning, settled=trusted)

    def reconcile(self, first: Understanding, second: Understanding) -> Understanding:
        does_something = isinstance(second.meaning, Command) and not second.meaning.does_nothing
        if (first.meaning == Refusal("negated") and does_something) or self._is_disputed(first, second):
            return replace(second, meaning=Refusal("ambiguous"))
        return (second.meaning == Refusal("no_match") and self._drafted_command(first, second)) or second

    def _is_disputed(self, first: Understanding, second: Understanding) -> bool:
        """Whether the two models heard two commands, and the second has little to say for its own."""
        drafted, own = first.meaning, second.meaning
        if not (isinstance(drafted, Command) and isinstance(own, Command)) or drafted.does_the_same_as(own):
            return False
        return not letters(own.text).startswith(letters(drafted.text)) and self._is_as_likely(drafted, own.text, second)

    def _is_as_likely(self, drafted: Command, text: str, second: Understanding) -> bool:
        own, other = self._transcriber.score(second.reading, self._end, [text, drafted.text])
        return own - other < DRAFT_COMMAND_MARGIN

    def _drafted_command(self, first: Understanding, second: Understanding) -> Understanding | None:
        """The second look may only have misheard a word of a command that the draft had right, or nearly."""
        if first.meaning is None and not first.objection and second.reading is not first.reading:
            first = self.understand(first.reading, mend=True)
        if not isinstance(first.meaning, Command):
            return None
        # A score says nothing of what follows a text, so one that leaves out "tomorrow" would always win.
        if len(letters(join(second.words))) > len(letters(first.meaning.text)) + DRAFT_COMMAND_SLACK:
            return None
        return first if self._is_as_likely(first.meaning, join(second.words), second) else None

    def _is_contested(self, command: Command, words: Sequence[Word], language: str) -> bool:
        """Whether Whisper all but wrote another command: "off" for "on", or "50" for "15"."""
        rivals = (self._match(text, language, None) for text in rival_texts(words))
        return any(
            isinstance(rival, Command) and rival.exact and not rival.does_the_same_as(command) for rival in rivals
        )

    def _match(self, text: str, language: str, score: Scorer | None) -> Command | Refusal:
        assert self.matcher
        with this_stream.timing("match"):
            return self.matcher.match(text, language, self._room.area, score)
