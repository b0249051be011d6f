"""Hears keywords where Whisper is at hand to confirm them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

import numpy as np

from agent.core.audio import FRAME, Samples, samples
from agent.core.intents.lexicon import lexicon_of
from agent.core.phrase_search import forbids, is_more_than
from agent.core.phrases import language_of, written
from agent.core.standout import standout
from agent.models.whisper import Cue, Window
from agent.pipeline.lone_words import LIKELY_CNN, QUIET_BEFORE, LoneWordWatcher
from agent.pipeline.room import Room
from agent.pipeline.spotter import PRE_ROLL, SHORTEST_WORD, Spotter, peaks_in

LEAD_IN = samples(0.25)
SHORT_WORD = samples(0.35)
NEGATION_REACH = samples(1.2)
BACKGROUND_EVIDENCE = -4.5
"""What a word must beat. Evidence sums the CNN's log odds and Whisper's log probability, since their errors differ."""
LEAST_CNN_DOUBT = 0.02
LEAST_SCORE = 0.8
"""A near tie, as between "on" and "off", gives no keyword."""


class KeywordWatcher(LoneWordWatcher):
    def __init__(self, room: Room) -> None:
        super().__init__(room, LEAST_SCORE)
        self._room = room
        self._recognizer = room.engine.recognizer

    def _lone_sounds(self, spotter: Spotter) -> Iterator[tuple[Samples, Samples]]:
        """Loudness may pass over a soft "don't", so it is trusted only here, where Whisper can look for one."""
        yield from super()._lone_sounds(spotter)
        if spotter.has_just_fallen(LIKELY_CNN) and (loud := standout(self._room.tape, QUIET_BEFORE)):
            yield loud

    def _choose(self, candidates: dict[str, float], start: Samples, end: Samples) -> tuple[str, float]:
        candidates = self._reconsidered(candidates, start)
        tape, words = self._room.tape, sorted(candidates, key=candidates.__getitem__, reverse=True)
        onset = min(start, end - SHORT_WORD)
        window = self._recognizer.hear(tape.audio(onset - LEAD_IN, tape.now))
        cue = Cue(self._language_of(words[0]))
        heard = self._recognizer.score(window, list(map(written, words)), self._with_word_list(cue))
        cnn = np.array([candidates[word] for word in words])
        evidence = np.log(cnn / (1 - cnn + LEAST_CNN_DOUBT)) + heard
        word = words[int(evidence.argmax())]
        score = math.exp(evidence.max() - np.logaddexp.reduce([*evidence, BACKGROUND_EVIDENCE]))
        lexicon = lexicon_of(cue.language)
        # Whisper may not overrule the CNN from one opposite to the other.
        if {word, words[0]} in map(set, lexicon.opposites + lexicon.answers):
            return word, 0
        if not self._would_act(word, score):
            return word, score
        is_part_of_more = self._is_in_a_phrase(window, word, cue) or self._follows_a_negation(onset, word, cue)
        return word, 0 if is_part_of_more else score

    def _reconsidered(self, candidates: dict[str, float], start: Samples) -> dict[str, float]:
        """Averaged over several speeds, the CNN picks the wrong word a fifth less often."""
        model, tape = self._room.engine.keywords, self._room.tape
        others = model.at_other_speeds(tape.audio(start - PRE_ROLL, tape.now), tape.now - start)
        opinions = [candidates, *(peaks_in(rows, model.labels) for rows in others)]
        return {word: fmean(opinion[word] for opinion in opinions) for word in candidates}

    def _with_word_list(self, cue: Cue) -> Cue:
        """Unprompted, Whisper expects a lone "No" a hundred times more than a lone "Off", and finds it in babble."""
        labels = [label for label in self._room.engine.keywords.labels if self._language_of(label) == cue.language]
        return replace(cue, prompt=" ".join(f"{written(label)}." for label in labels))

    def _is_in_a_phrase(self, window: Window, word: str, cue: Cue) -> bool:
        """With no word list, which could make Whisper skip a "don't"."""
        opens = np.logaddexp.reduce(self._recognizer.score(window, [written(word), word], cue))
        words = self._recognizer.opening(window, word, cue)
        # The CNN takes a lone "don't" for "go" or "down".
        return is_more_than(words, word, opens, cue.language) or forbids(words[:1], word, cue.language)

    def _follows_a_negation(self, onset: Samples, word: str, cue: Cue) -> bool:
        """A pause or a softer voice can part "don't" from "stop". The words stay here: nobody asked for them."""
        tape, start = self._room.tape, onset - NEGATION_REACH
        if sum(sound.is_speech for sound in tape.sounds(start, onset)) * FRAME < SHORTEST_WORD:
            return False
        window = self._recognizer.hear(tape.audio(start - LEAD_IN, onset))
        return forbids(self._recognizer.draft(window, cue).decode.words[-1:], word, cue.language)

    def _language_of(self, word: str) -> str:
        return language_of(word, self._room.engine.config.speech.languages)
