"""What Whisper made of a window of audio."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agent.core.audio import Samples

CONTINUING_MARKS = (",", "，", "、", "...", "…", "-", "–", "—", ":", ";")
CLOSING_MARKS = (".", "?", "!", "。", "？", "！", "؟", "।")
UNSPACED_LANGUAGES = ("zh", "yue", "ja", "th", "lo", "my")


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """With its leading space, if any, and its punctuation. A word of Chinese is one token."""
    log_probs: tuple[float, ...]
    rival: str | None = None
    """What Whisper very nearly wrote instead."""
    start: Samples = 0
    end: Samples = 0
    """The times are set only once a decode is aligned."""

    @property
    def key(self) -> str:
        return letters(self.text)


@dataclass(frozen=True, slots=True)
class Decode:
    words: tuple[Word, ...]
    language: str
    no_speech: float
    """Whisper's probability that the window holds no speech."""
    end_log_prob: float | None
    """Of the end of the text; None if the decode ran into its token limit."""

    @property
    def text(self) -> str:
        return join(self.words)

    @property
    def log_probs(self) -> list[float]:
        ending = [] if self.end_log_prob is None else [self.end_log_prob]
        return [log_prob for word in self.words for log_prob in word.log_probs] + ending

    @property
    def mean_log_prob(self) -> float:
        return sum(self.log_probs) / max(1, len(self.log_probs))


def rival_texts(words: Sequence[Word]) -> list[str]:
    """The text, with one word at a time as Whisper nearly wrote it."""
    return [
        join([*words[:at], Word(word.rival, ()), *words[at + 1 :]])
        for at, word in enumerate(words)
        # A comma as the runner-up would have been followed by the word, not stood in its place.
        if word.rival is not None and letters(word.rival) not in ("", word.key)
    ]


def letters(text: str) -> str:
    """Text as it sounds: no case, space or punctuation."""
    return re.sub(r"[\W_]", "", text.casefold())


def is_spaced(language: str) -> bool:
    return language.partition("-")[0] not in UNSPACED_LANGUAGES


def comma(language: str) -> str:
    return "," if is_spaced(language) else "，"


def join(words: Iterable[Word]) -> str:
    return "".join(word.text for word in words).strip()


def keys(words: Sequence[Word]) -> list[str]:
    return [word.key for word in words]


def sounds_complete(text: str) -> bool:
    """Whisper hears a voice fall at the end of a sentence, and punctuates to match."""
    text = text.rstrip("\"'”’) ")
    return text.endswith(CLOSING_MARKS) and not text.endswith(CONTINUING_MARKS)
