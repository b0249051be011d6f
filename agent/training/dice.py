"""The random choices of a training scene."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto
from itertools import accumulate
from typing import TypeVar

from numpy.random import PCG64, Generator

T = TypeVar("T")


class Augmentation(Flag):
    """Training uses all. They can be turned off to measure what each adds."""

    NOISE = auto()
    SHIFT = auto()
    STRETCH = auto()
    PITCH = auto()
    GAIN = auto()
    ECHO = auto()
    MICROPHONE = auto()
    MASKS = auto()


ALL_AUGMENTATIONS = ~Augmentation(0)


@dataclass(frozen=True, slots=True)
class Dice:
    rng: Generator
    augmentations: Augmentation = ALL_AUGMENTATIONS

    def reseed(self, *key: int) -> None:
        self.rng.bit_generator.state = PCG64(key).state

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def applies(self, augmentation: Augmentation, probability: float = 1) -> bool:
        return augmentation in self.augmentations and self.chance(probability)

    def within(self, bounds: tuple[float, float], augmentation: Augmentation) -> float:
        """The middle, if the augmentation is off."""
        return self.rng.uniform(*bounds) if augmentation in self.augmentations else sum(bounds) / 2

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[int(self.rng.integers(len(choices)))]

    def draw(self, cumulative_odds: Sequence[float]) -> int:
        return bisect(cumulative_odds, self.rng.random() * cumulative_odds[-1])


def cumulative(odds: Sequence[float]) -> list[float]:
    return list(accumulate(odds))
