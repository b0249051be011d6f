"""Finds Whisper's usual score for a wake phrase on speech that is not the phrase."""

from typing import NamedTuple

import numpy as np
import structlog

from agent.core.audio import samples
from agent.core.phrases import WakePhrase, syllables
from agent.io.files import read_file
from agent.models.clips import TALK_CLIP
from agent.models.store import cached_array
from agent.models.whisper import Cue
from agent.pipeline.recognizer import Recognizer

WINDOWS = 12
WINDOW = samples(1.3)
RARE_SCORE = -24
"""Only half of a score beyond this counts: talk in the phrase's own language comes nearer than the English clip."""
COMMON_SCORE = -10
"""Whisper gives more than this, on any speech, to words that people say all the time."""

log = structlog.get_logger()


class Chance(NamedTuple):
    quick: float
    careful: float

    def clarity(self, score: float, careful: bool = False) -> float:
        """From 0, Whisper's score for the phrase on other talk, to 1, certainty."""
        return 1 - score / self[careful]


def calibrate(recognizer: Recognizer, phrase: WakePhrase) -> Chance:
    def measure() -> np.ndarray:
        talk = read_file(TALK_CLIP)
        windows = [talk[at : at + WINDOW] for at in np.linspace(0, len(talk) - WINDOW, WINDOWS).astype(int)]
        scores = [
            [recognizer.score_start(window, phrase.written, Cue(phrase.spoken_in), careful) for window in windows]
            for careful in (False, True)
        ]
        return np.median(scores, axis=1).astype(np.float32)

    inputs = [recognizer.quick.weights, recognizer.careful.weights, TALK_CLIP]
    measured = cached_array(inputs, f"chances {phrase.written} {phrase.spoken_in}", measure)
    chance = Chance(*np.maximum(measured, (measured + RARE_SCORE) / 2).tolist())
    if phrase.label is None and (syllables(phrase.written) < 2 or chance.quick > COMMON_SCORE):
        log.warning(
            "This wake phrase is short or common, so talk may set it off. Three or more syllables are safer.",
            phrase=phrase.text,
        )
    return chance
