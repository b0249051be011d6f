"""Judges whether heard words can be a slip for one of the grammar's."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA, Levenshtein

from agent.core.intents import tuning
from agent.core.intents.automaton import State
from agent.core.intents.grammar import Grammar
from agent.core.intents.sound import Sound, distance, sound_of
from agent.core.intents.text import UNSPACED, Heard


class Risk(IntEnum):
    PLAIN = 0
    """A misspelling, a sound-alike or an article: no audio is needed."""
    LOOSE = 1
    DOUBTFUL = 2
    """The heard word may well be meant."""


class Edit(NamedTuple):
    """Puts `written` in place of the heard text between two positions."""

    start: int
    end: int
    written: str
    cost: float
    risk: Risk = Risk.PLAIN
    is_decisive: bool = False
    """The new word is a number, or has an opposite."""


class _Span(NamedTuple):
    end: int
    key: str
    sound: Sound
    shorter: tuple[Sound, ...]
    """Without its first word, and without its last."""


class Slips:
    def __init__(self, grammar: Grammar, heard: Heard) -> None:
        self._grammar = grammar
        self._heard = heard
        lexicon = heard.lexicon
        self._fixed = (
            heard.find(lexicon.negation) | heard.find(lexicon.question) | heard.find(lexicon.qualifier)
        )
        self._polar = {word for pair in lexicon.opposites for word in pair}
        self._twins = [
            ordered
            for pair in lexicon.opposites
            if distance(*map(sound_of, pair)) <= tuning.TWIN_DISTANCE
            for ordered in (pair, pair[::-1])
        ]
        self._spans: dict[int, list[_Span]] = {}
        self._found: dict[tuple[State, int, bool], list[tuple[Edit, State]]] = {}

    def at(self, state: State, position: int, in_target: bool) -> list[tuple[Edit, State]]:
        """The words that may have been said at a token's position, though they were not heard."""
        if (state, position, in_target) not in self._found:
            self._found[state, position, in_target] = list(self._search(state, position, in_target))
        return self._found[state, position, in_target]

    def _search(self, state: State, position: int, in_target: bool) -> Iterator[tuple[Edit, State]]:
        if position not in self._spans:
            self._spans[position] = list(self._spans_at(position))
        for span in self._spans[position]:
            near = process.extract(
                span.sound.coarse,
                state.coarse_sounds,
                scorer=Levenshtein.normalized_distance,
                score_cutoff=tuning.WORD_DISTANCE_SHARE,
                limit=tuning.BEAM,
            )
            judged = {key: verdict for _, _, key in near if (verdict := self._judge(span, key, in_target))}
            for word, twin in self._twins if judged else ():
                if word in judged and twin in state.words and twin != span.key:
                    rival = (judged[word][0] + tuning.TWIN_COST, Risk.LOOSE)
                    judged[twin] = min(judged.get(twin, rival), rival)
            for key, (cost, risk) in judged.items():
                step = state.words[key]
                is_decisive = key in self._polar or key in self._grammar.number_words
                yield Edit(position, span.end, step.written, cost, risk, is_decisive), step.state

    def _spans_at(self, position: int) -> Iterator[_Span]:
        heard = self._heard
        first = heard.token_at[position]
        ends = heard.edges[first + 1 : first + 1 + tuning.MAX_JOINED_WORDS]
        for count, end in enumerate(ends):
            key = heard.key[position:end]
            if not self._fixed.isdisjoint(range(position, end)) or (count and UNSPACED.search(key)):
                return
            parts = (heard.key[ends[0] : end], heard.key[position : ends[count - 1]]) if count else ()
            yield _Span(end, key, sound_of(key), tuple(map(sound_of, parts)))

    def _judge(self, span: _Span, word: str, in_target: bool) -> tuple[float, Risk] | None:
        sound = sound_of(word)
        apart = distance(span.sound, sound)
        reach = tuning.WORD_DISTANCE_SHARE * max(len(span.sound.fine), len(sound.fine))
        if span.key == word or apart > min(reach, tuning.WORD_DISTANCE_MAX) or self._reverses(span.key, word):
            return None
        # A word that brings the span no nearer is an extra word, not part of a slip.
        if any(distance(shorter, sound) <= apart for shorter in span.shorter):
            return None
        risk = self._risk(span.key, word, apart, in_target)
        return None if risk is None else (tuning.SLIP_COST + apart, risk)

    def _reverses(self, heard: str, word: str) -> bool:
        if heard in self._polar and word in self._polar:
            return True
        return any(
            heard == prefix + word or word == prefix + heard for prefix in self._heard.lexicon.reversers
        )

    def _risk(self, heard: str, word: str, apart: float, in_target: bool) -> Risk | None:
        grammar = self._grammar
        if heard in grammar.number_words and word in grammar.number_words:
            return None if in_target else Risk.DOUBTFUL
        is_meaningful = heard in self._polar or heard in grammar.number_words
        if apart == 0 or (not is_meaningful and self._is_plain(heard, word, apart)):
            return Risk.PLAIN
        if in_target:
            return None if is_meaningful or heard in grammar.words else Risk.DOUBTFUL
        is_meant = heard in grammar.value_words or (heard in self._polar and heard in grammar.words)
        return Risk.DOUBTFUL if is_meant and heard not in self._heard.lexicon.joiners else Risk.LOOSE

    def _is_plain(self, heard: str, word: str, apart: float) -> bool:
        joiners = self._heard.lexicon.joiners
        if (heard in joiners and word in joiners) or heard == word + "s" or word == heard + "s":
            return True
        if heard in self._grammar.value_words:
            return False
        is_typo = (
            len(word) >= tuning.TYPO_MIN_LETTERS and heard[0] == word[0] and OSA.distance(heard, word) == 1
        )
        return (
            is_typo
            or apart <= tuning.SOUND_ALIKE_DISTANCE
            or (sorted(heard) == sorted(word) and apart <= 2 and OSA.distance(heard, word) == 1)
        )
