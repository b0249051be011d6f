"""Models for audio that spells its own words, so that a test can script any speech.

A word is a run of samples that all hold the word's number. A quiet talker's numbers are negative.
"""

from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from agent.core.audio import FRAME, samples
from agent.core.sound import Sound
from agent.core.words import Decode, Word, letters

WORD_SECONDS = 0.32
BETWEEN_WORDS = 160
VOCABULARY = [""]


def say(text, quiet=False):
    """`on/off` is "on" with "off" a close second. `a>b` is a doubtful "a" that a second look hears as "b", and
    `a>b~` one that it finds hardly less likely. `a.^` is said on the level tune of a hesitation.
    """
    pieces = []
    for word in text.split():
        if word not in VOCABULARY:
            VOCABULARY.append(word)
        number = VOCABULARY.index(word) * (-1 if quiet else 1)
        pieces += [np.zeros(BETWEEN_WORDS), np.full(samples(WORD_SECONDS) - BETWEEN_WORDS, number)]
    return np.concatenate(pieces).astype(np.float32)


def pause(seconds):
    return np.zeros(samples(seconds), np.float32)


def spoken(audio):
    """The words of which at least half is here, with their spans."""
    edges = [0, *(np.flatnonzero(np.diff(audio)) + 1), len(audio)]
    return [
        (VOCABULARY[abs(int(audio[start]))], start, end)
        for start, end in zip(edges, edges[1:], strict=False)  # noqa: RUF007
        if end - start >= samples(WORD_SECONDS) / 2 and audio[start] and audio[start] == int(audio[start])
    ]


class FakeVad:
    def stream(self):
        return self

    def feed(self, frame):
        return Sound(float(frame.any()), -20.0 if frame.max() > 0 else -38.0 if frame.any() else -70.0)


class FakeKeywords:
    labels = ("jarvis", "stop", "go")
    lingers = 0
    """Frames for which a word's probability stays up after it."""

    def __init__(self, _path=None):
        self.thresholds = dict.fromkeys(self.labels, 0.1)
        self._heard = []
        self._rows = []

    def stream(self):
        return FakeKeywords()

    def at_other_speeds(self, audio, last):
        return []

    def feed(self, audio):
        rows = []
        for frame in audio.reshape(-1, FRAME):
            self._heard.append(letters(VOCABULARY[abs(int(frame[FRAME // 2]))]))
            word, run = next(groupby(reversed(self._heard)))
            whole = len(list(run)) >= samples(WORD_SECONDS) // FRAME - 1
            # It also takes "harvest" for "jarvis", as a CNN at a low threshold would.
            self._rows.append([float(whole and word.replace("harvest", "jarvis") == label) for label in self.labels])
            rows.append(np.max(self._rows[-1 - self.lingers :], axis=0))
        return np.array(rows, np.float32).reshape(-1, len(self.labels))


class FakeWhisper:
    weights = Path(__file__)

    def __init__(self, name):
        self.careful = name == "small"
        self.lengths = []

    def tokenizer(self, language):
        return language

    def count_tokens(self, text):
        return len(text.split())

    def hear(self, audio, padding=None):
        self.lengths.append(len(audio))
        return FakeWindow(audio, self.careful)


class FakeWindow:
    encode_seconds = 0

    def __init__(self, audio, careful):
        self.length = len(audio)
        self._careful = careful
        self._spoken = spoken(audio)

    def language_probability(self, language):
        return 0.99 if language == "en" else 0.005

    def decode(self, cue, max_tokens):
        words = tuple(self._word(text) for text, _, _ in self._after(cue.lead) if text != "*cough*")
        return Decode(words, cue.language, no_speech=0.01, end_log_prob=-0.01)

    def score(self, texts, cue):
        heard = letters("".join(word.text for word in self.decode(cue, 0).words))
        nearly = letters("".join(text.split(">")[0 if "~" in text else -1] for text, _, _ in self._after(cue.lead)))
        scores = [-0.1 if heard.startswith(letters(t)) or nearly.startswith(letters(t)) else -20.0 for t in texts]
        hesitates = any("^" in text for text, _, _ in self._spoken)
        return [score - 5 * (hesitates and text.endswith(".")) for score, text in zip(scores, texts, strict=True)]

    def time_words(self, words, cue, offset):
        spans = zip(words, self._after(cue.lead), strict=False)
        return tuple(replace(word, start=offset + start, end=offset + end) for word, (_, start, end) in spans)

    def _after(self, lead):
        return self._spoken[len(lead.split()) :]

    def _word(self, text):
        text = text.rstrip("~^")
        if ">" in text:
            return Word(" " + text.split(">")[self._careful], (-0.01 if self._careful else -3.0,))
        text, _, rival = text.partition("/")
        return Word(" " + text, (-0.6 if rival else -0.01,), " " + rival if rival else None)
