"""What matching gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Scorer = Callable[[Sequence[str]], Sequence[float]]
"""The natural log of each whole sentence's probability, given the audio."""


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

    def does_the_same_as(self, other: "Command") -> bool:
        return (self.name, self.slots) == (other.name, other.slots)


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: Literal["no_match", "negated", "ambiguous", "not_allowed"]
