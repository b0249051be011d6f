"""Hears keywords where Whisper is at hand to confirm them."""

import math

import numpy as np

from agent.core.audio import samples
from agent.core.endpointing import Endpointer
from agent.core.intents.lexicon import lexicon_of
from agent.core.peaks import SURE
from agent.core.phrase_search import is_more_than
from agent.core.phrases import language_of, written
from agent.models.whisper import Cue
from agent.pipeline.lone_words import LoneWordWatcher
from agent.pipeline.room import Room

LEAD_IN = samples(0.25)
SHORT_WORD = samples(0.35)
BACKGROUND_EVIDENCE = -10.0
"""What a word must beat. Evidence sums the CNN's and Whisper's log probabilities, since their errors differ."""
CNN_WEIGHT = 2
LEAST_SCORE = 0.8
"""A near tie, as between "on" and "off", gives no keyword."""


class KeywordWatcher(LoneWordWatcher):
    def __init__(self, room: Room) -> None:
        super().__init__(room, LEAST_SCORE)
        self._room = room

    def _choose(self, candidates: dict[str, float], burst: Endpointer) -> tuple[str, float]:
        assert burst.start is not None
        engine, words = self._room.engine, list(candidates)
        audio = self._room.tape.audio(min(burst.start, burst.end - SHORT_WORD) - LEAD_IN, burst.now)
        is_plain = len(words) == 1 and candidates[words[0]] >= SURE
        window = engine.recognizer.hear(audio, careful=not is_plain and engine.recognizer.has_time_for_second_look)
        spellings = [spelling for word in words for spelling in (written(word), word)]
        cue = Cue(language_of(words[0], engine.config.speech.languages))
        scores = np.reshape(engine.recognizer.score(window, spellings, cue), (len(words), -1))
        heard = np.logaddexp.reduce(scores, axis=1)
        evidence = heard + CNN_WEIGHT * np.log(list(candidates.values()))
        word = words[int(evidence.argmax())]
        score = math.exp(evidence.max() - np.logaddexp.reduce([*evidence, BACKGROUND_EVIDENCE]))
        lexicon = lexicon_of(cue.language)
        # Whisper may not overrule the CNN from one opposite to the other.
        if {word, words[0]} in map(set, lexicon.opposites + lexicon.answers):
            return word, 0
        if not self._would_act(word, score):
            return word, score
        opening = engine.recognizer.opening(window, word, cue)
        return word, 0 if is_more_than(opening, word, heard[evidence.argmax()], cue.language) else score
