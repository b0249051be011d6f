"""What the voice detectors make of a frame."""

import math
from dataclasses import dataclass

START_PROBABILITY = 0.5
NOISY_RANGE_DB = 27
CERTAINTY = 0.995
ODDS_PER_DB = 0.15


@dataclass(frozen=True, slots=True)
class Sound:
    probability: float
    level_db: float

    @property
    def is_speech(self) -> bool:
        return self.probability >= START_PROBABILITY

    @property
    def presence(self) -> float:
        """Log odds of a voice close by, against other frames of the same stream."""
        odds = (self.probability + 1 - CERTAINTY) / (2 - CERTAINTY - self.probability)
        return math.log(odds) + ODDS_PER_DB * self.level_db


def is_noisy(quietest_db: float, loudest_db: float) -> bool:
    """Whether noise covers the soft parts of speech."""
    return loudest_db - quietest_db < NOISY_RANGE_DB
