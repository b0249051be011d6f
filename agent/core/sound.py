"""What the voice detectors make of a frame."""

from dataclasses import dataclass

START_PROBABILITY = 0.5


@dataclass(frozen=True, slots=True)
class Sound:
    probability: float
    level_db: float

    @property
    def is_speech(self) -> bool:
        return self.probability >= START_PROBABILITY
