"""Prepares the configured wake phrases."""

from dataclasses import dataclass

import numpy as np
import structlog

from agent.config import Config, Phrase
from agent.core.audio import Samples, samples
from agent.core.phrases import language_of, syllables, usual_length, written
from agent.core.words import letters
from agent.io.files import read_file
from agent.models.clips import TALK_CLIP
from agent.models.keywords import KeywordModel
from agent.models.store import cached_array
from agent.pipeline.recognizer import Recognizer

CALIBRATION_WINDOWS = 12
CALIBRATION_LENGTH = samples(1.3)
RARE_SCORE = -24
"""Only half of a score beyond this counts: talk in the phrase's own language comes nearer than the English clip."""
COMMON_SCORE = -10
"""Whisper gives more than this, on any speech, to words that people say all the time."""

log = structlog.get_logger()


@dataclass(frozen=True)
class WakePhrase:
    text: str
    written: str
    language: str | None
    """Of the command that follows, if the user set one."""
    spoken_in: str
    length: Samples
    label: str | None
    """The CNN's name for it. With none, it is a typed phrase, which Whisper alone listens for."""
    chance: float
    careful_chance: float
    """Each model's usual score for the phrase on speech that is not the phrase."""


def prepare_phrases(config: Config, recognizer: Recognizer, keywords: KeywordModel) -> list[WakePhrase]:
    return [_prepare(phrase, config, recognizer, keywords) for phrase in config.wake.phrases]


def _prepare(phrase: Phrase, config: Config, recognizer: Recognizer, keywords: KeywordModel) -> WakePhrase:
    spelling = written(phrase.text)
    label = next((label for label in keywords.labels if letters(label) == letters(spelling)), None)
    # A phrase's `language` is that of its command: "Jarvis" is still written as in English.
    spoken_in = language_of(spelling, [phrase.language] if phrase.language else config.speech.languages)

    def calibrate() -> np.ndarray:
        talk = read_file(TALK_CLIP)
        starts = np.linspace(0, len(talk) - CALIBRATION_LENGTH, CALIBRATION_WINDOWS).astype(int)
        scores = [
            [recognizer.score_start(talk[at : at + CALIBRATION_LENGTH], spelling, spoken_in, careful) for at in starts]
            for careful in (False, True)
        ]
        return np.median(scores, axis=1).astype(np.float32)

    inputs = [recognizer.quick.weights, recognizer.careful.weights, TALK_CLIP]
    measured = cached_array(inputs, f"chances {spelling} {spoken_in}", calibrate)
    chance, careful_chance = np.maximum(measured, (measured + RARE_SCORE) / 2).tolist()
    if label is None and (syllables(spelling) < 2 or chance > COMMON_SCORE):
        log.warning(
            "This wake phrase is short or common, so talk may set it off. Three or more syllables are safer.",
            phrase=phrase.text,
        )
    return WakePhrase(
        phrase.text,
        spelling,
        phrase.language,
        spoken_in,
        usual_length(spelling),
        label,
        chance,
        careful_chance,
    )
