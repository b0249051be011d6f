"""The audio that training works with."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from agent.core.audio import ENCODER_HOP, Audio, Samples
from agent.training.augment import Sliceable
from agent.training.datasets import Split, spoken_form

HINT_WIDTH = 64


@dataclass(frozen=True, slots=True)
class Hints:
    """A teacher's vector for each moment of some audio, which starts `offset` into `frames`."""

    frames: NDArray[np.float16]
    offset: Samples

    def after(self, start: Samples) -> "Hints":
        return Hints(self.frames, self.offset + start)

    def at(self, positions: NDArray[np.float64]) -> NDArray[np.float16]:
        return self.frames.take(((self.offset + positions) // ENCODER_HOP).astype(int), axis=0, mode="clip")


@dataclass(frozen=True, slots=True)
class Recording:
    name: str
    audio: Audio
    label: str | None = None
    """None: it holds none of the labels."""
    speaker: str | None = None
    split: Split | None = None
    hints: Hints | None = None


@dataclass(frozen=True, slots=True)
class Clip:
    """Speech from `start` to `end`, with some of the quiet around it."""

    audio: Sliceable
    start: Samples
    end: Samples
    speaker: str = ""
    split: Split | None = None
    hints: Hints | None = None

    @property
    def length(self) -> Samples:
        return self.end - self.start

    def excerpt(self, start: Samples, end: Samples) -> "Clip":
        audio = self.audio[start:end]
        return Clip(audio, 0, len(audio), hints=self.hints and self.hints.after(start))


@dataclass(frozen=True, slots=True)
class Speech:
    """One side of the split."""

    words: dict[str, list[Clip]] = field(default_factory=dict)
    other_words: list[Clip] = field(default_factory=list)
    talk: list[Clip] = field(default_factory=list)


def is_said_in(text: str, labels: Iterable[str]) -> bool:
    """As a whole word in Latin letters, but anywhere in Korean or Chinese, which join words up."""
    return any(re.search(rf"(?<![a-z]){re.escape(label)}(?![a-z])", spoken_form(text)) for label in labels)
