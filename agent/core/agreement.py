"""Compares successive readings of the same speech."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from agent.core.words import Word, join, keys


def agreed_length(earlier: Sequence[Word], later: Sequence[Word]) -> int:
    """How many words both start with."""
    pairs = enumerate(zip(keys(earlier), keys(later), strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(earlier), len(later)))


def covering_length(words: Sequence[Word], known: Sequence[Word]) -> int:
    """How many of the first `words` are the same speech as `known`, though they may be spelt or split otherwise."""
    target = "".join(keys(known))
    prefix, distances = "", [len(target)]
    for word in words:
        prefix += word.key
        distances.append(Levenshtein.distance(prefix, target))
    return min(range(len(distances)), key=lambda length: (distances[length], abs(length - len(known))))


class Captions:
    """The text of an utterance's partials. What two readings in a row agree on is never taken back."""

    def __init__(self) -> None:
        self._stable: list[Word] = []
        self._tentative: Sequence[Word] = ()

    def feed(self, reading: Sequence[Word]) -> tuple[str, str]:
        """Takes a reading of the whole utterance so far. Gives the text and its stable start."""
        fresh = reading[covering_length(reading, self._stable) :]
        # The last word may be half spoken, and its punctuation is a guess.
        agreed = agreed_length(self._tentative, fresh[:-1])
        self._stable += fresh[:agreed]
        self._tentative = fresh[agreed:]
        return join([*self._stable, *self._tentative]), join(self._stable)
