"""What matching gives back."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Scorer = Callable[[Sequence[str]], Sequence[float]]
"""The natural log of each whole sentence's probability, given the audio."""

_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ASKS = frozenset({"is", "query", "status", "check"})


def words_of(intent: str) -> set[str]:
    return {word.lower() for word in _NAME_WORDS.findall(intent)}


def is_question(intent: str) -> bool:
    return bool(words_of(intent) & _ASKS) or intent.startswith(("Get", "HassGet", "HassClimateGet"))


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    slots: dict[str, Any]
    text: str
    """What was heard, with its slips mended."""
    confidence: float
    exact: bool
    finished: bool
    """No continuation that the grammar allows could change the target or a value."""
    wording: str | None = None
    """The sentence as its template spells it."""

    @property
    def does_nothing(self) -> bool:
        return self.name == "HassNevermind"

    @property
    def only_asks(self) -> bool:
        return is_question(self.name)

    def does_the_same_as(self, other: "Command") -> bool:
        return (self.name, self.slots) == (other.name, other.slots)


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: Literal["no_match", "negated", "ambiguous", "not_allowed"]
