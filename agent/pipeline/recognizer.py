"""Turns a window of audio into words: a quick draft, and a second look where the draft is in doubt."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import structlog

from agent.core.agreement import covering_length
from agent.core.audio import Audio, Samples, samples, seconds
from agent.core.hallucination import loops, repeats_from
from agent.core.words import Decode, Word
from agent.core.workload import Effort, Workload
from agent.models.whisper import Cue, Padding, Whisper, Window
from agent.pipeline.turns import Turns

WARM_UP = samples(0.2)
SPARE_TOKENS = 8
OPENING_SPARE_TOKENS = 3
ENGLISH_TOKENS_PER_SECOND = 7
OTHER_TOKENS_PER_SECOND = 14
DRAFT_TOKEN_SLACK = 1.4

EFFORT_NOTES = {
    Effort.FULL: "This machine keeps up again: partials and second looks are on.",
    Effort.NO_PARTIALS: "This machine decodes slowly, so partials are off. A smaller speech.model is faster.",
    Effort.NO_SECOND_LOOK: "This machine decodes slowly, so partials and second looks are off. "
    "A smaller speech.model is faster.",
}

log = structlog.get_logger()


@dataclass(frozen=True)
class Reading:
    decode: Decode
    window: Window
    cue: Cue
    other_languages: tuple[str, ...] = ()
    """Those that the speech could also be in, likeliest first."""
    draft: "Reading | None" = None
    """Set on a second look."""


class Recognizer:
    """Shared by every stream."""

    def __init__(self, quick: Whisper, careful: Whisper, live: bool) -> None:
        self.quick = quick
        self.careful = careful
        self._live = live
        self._workload = Workload()
        self.turns = Turns()

    @property
    def has_time_for_partial(self) -> bool:
        return self.gives_partials and (not self._live or self.turns.has_spare_time)

    @property
    def gives_partials(self) -> bool:
        return self._workload.effort == Effort.FULL

    @property
    def has_time_for_second_look(self) -> bool:
        return self._workload.effort < Effort.NO_SECOND_LOOK

    def warm_up(self, audio: Audio, cue: Cue) -> None:
        for whisper in {self.quick, self.careful}:
            whisper.hear(audio[:WARM_UP], Padding.NONE).decode(cue, max_tokens=1)

    def hear(self, audio: Audio, padding: Padding = Padding.SHORT, careful: bool = False) -> Window:
        with self.turns.take("encode"):
            return (self.careful if careful else self.quick).hear(audio, padding)

    def language_probabilities(self, window: Window, languages: Sequence[str]) -> dict[str, float]:
        with self.turns.take("language"):
            return {language: window.language_probability(language) for language in languages}

    def draft(self, window: Window, cue: Cue) -> Reading:
        with self.turns.take("decode"):
            started = time.monotonic()
            decode = window.decode(cue, _token_limit(window.length, cue))
            self._record(window.length, window.encode_seconds + time.monotonic() - started)
        return Reading(decode, window, cue)

    def second_look(self, audio: Audio, draft: Reading, cue: Cue, padding: Padding = Padding.SHORT) -> Reading:
        """With the larger model, or else with more padding."""
        known = draft.decode.words
        limit = _token_limit(len(audio), cue)
        trusted_length = not loops(draft.decode) and len(draft.decode.log_probs) >= limit / 3
        with self.turns.take("second_look"):
            if self.careful is not self.quick:
                window = self.careful.hear(audio, padding)
                # A loop is stopped early, since each token of it costs time.
                close_limit = round(len(draft.decode.log_probs) * DRAFT_TOKEN_SLACK) + SPARE_TOKENS
                decode = window.decode(cue, min(limit, close_limit) if trusted_length else limit)
                stopped_early = trusted_length and 2 * len(decode.log_probs) < len(draft.decode.log_probs)
                if not (loops(decode) or stopped_early):
                    return Reading(decode, window, cue, draft=draft)
                if trusted_length and repeats_from(decode) is not None:
                    once = decode.words[: covering_length(decode.words, known)]
                    return Reading(
                        replace(decode, words=once, end_log_prob=draft.decode.end_log_prob), window, cue, draft=draft
                    )
            window = self.quick.hear(audio, Padding.ROOMY)
            return Reading(window.decode(cue, limit), window, cue, draft=draft)

    def unprompted(self, reading: Reading) -> Reading:
        cue = replace(reading.cue, prompt="")
        with self.turns.take("decode"):
            return replace(
                reading, cue=cue, decode=reading.window.decode(cue, _token_limit(reading.window.length, cue))
            )

    def score(self, window: Window, texts: Sequence[str], cue: Cue) -> list[float]:
        with self.turns.take("score"):
            return window.score(texts, cue)

    def score_start(self, audio: Audio, text: str, cue: Cue, careful: bool = False) -> float:
        """The log probability that the audio starts with this text."""
        with self.turns.take("score"):
            window = self.careful.hear(audio) if careful else self.quick.hear(audio, Padding.NONE)
            return window.score([text], cue)[0]

    def opening(self, window: Window, like: str, cue: Cue) -> tuple[Word, ...]:
        """The first words, a little more of them than the text `like` has."""
        with self.turns.take("decode"):
            return window.decode(cue, self.quick.count_tokens(f" {like}") + OPENING_SPARE_TOKENS).words

    def timed_words(self, reading: Reading, offset: Samples) -> tuple[Word, ...]:
        with self.turns.take("align"):
            return reading.window.time_words(reading.decode.words, reading.cue, offset)

    def _record(self, audio: Samples, took_seconds: float) -> None:
        if self._live:
            before = self._workload.effort
            self._workload.record(audio, took_seconds)
            if self._workload.effort != before:
                log.warning(EFFORT_NOTES[self._workload.effort])


def _token_limit(audio: Samples, cue: Cue) -> int:
    rate = ENGLISH_TOKENS_PER_SECOND if cue.language.startswith("en") else OTHER_TOKENS_PER_SECOND
    return SPARE_TOKENS + round(rate * seconds(audio))
