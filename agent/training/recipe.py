"""How to train a keyword model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.models.keywords import SHIPPED_MODEL
from agent.training.dice import ALL_AUGMENTATIONS, Augmentation


@dataclass(frozen=True, slots=True)
class Recipe:
    steps: int
    seed: int = 0
    start: Path | None = SHIPPED_MODEL
    """A model that was trained from scratch, whose words are kept. None starts from nothing."""
    auxiliary: Sequence[str] = ()
    stops_early: bool = True
    synthetic_negatives: bool = True
    augmentations: Augmentation = ALL_AUGMENTATIONS
    batch_scenes: int = 12
