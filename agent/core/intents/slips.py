"""Judges whether heard words can be a slip for one of the grammar's."""

import re
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple, TypeVar

from rapidfuzz import process
from rapidfuzz.distance import OSA, Levenshtein

from agent.core.intents import tuning
from agent.core.intents.automaton import State
from agent.core.intents.grammar import Grammar
from agent.core.intents.sound import Sound, distance, sound_of
from agent.core.intents.text import UNSPACED, Heard

_Key = TypeVar("_Key")


class Risk(IntEnum):
    PLAIN = 0
    """A misspelling, a sound-alike or an article: no audio is needed."""
    LOOSE = 1
    MUMBLED = 2
    """A short opening word, taken for an unlike one or not heard at all."""
    DOUBTFUL = 3
    """The heard word may well be meant."""
    UNLISTED = 4
    """It may name a device or a room that is not in the lists."""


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
    words: tuple[str, ...]
    sound: Sound
    shorter: tuple[Sound, ...]
    """Without its first word, and without its last."""


class Slips:
    def __init__(self, grammar: Grammar, heard: Heard) -> None:
        self._grammar = grammar
        self._heard = heard
        lexicon = heard.lexicon
        self._fixed = heard.find(lexicon.negation) | heard.find(lexicon.question) | heard.find(lexicon.qualifier)
        self._polar = lexicon.polar_words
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
            found = list(self._search(state, position, in_target))
            if not in_target and self._heard.token_at[position] < tuning.MUMBLED_WORDS:
                found += self._mumbled(state, position)
            if not in_target:
                found += self._cut_short(state, position)
            if state is not self._grammar.start and any(slot.is_target for slot in state.slots):
                found = [(self._in_a_names_place(edit), after) for edit, after in found]
            self._found[state, position, in_target] = found
        return self._found[state, position, in_target]

    def _mumbled(self, state: State, position: int) -> Iterator[tuple[Edit, State]]:
        """The short words that open a sentence are the least clear: "we have" for "may I have"."""

        def is_slight(word: str) -> bool:
            is_short = len(word) <= tuning.MUMBLED_LETTERS and word.isascii()
            return is_short and not (self._is_decisive(word) or re.match(self._heard.lexicon.question, word))

        for word in self._heard.lexicon.unstressed:
            if step := state.words.get(word):
                yield Edit(position, position, step.written, tuning.UNHEARD_WORD_COST, Risk.MUMBLED), step.state
        for span in self._spans[position][:1]:
            if is_slight(span.key) and span.key not in self._grammar.value_words:
                following = [after.key for after in self._heard.tokens[self._heard.token_at[span.end] :][:1]]
                for word, step in state.words.items():
                    if is_slight(word) and word != span.key and not step.state.words.keys().isdisjoint(following):
                        yield Edit(position, span.end, step.written, tuning.MUMBLED_COST, Risk.MUMBLED), step.state

    def _cut_short(self, state: State, position: int) -> Iterator[tuple[Edit, State]]:
        """Noise covers the soft end of the last word: "bright" for "brightness"."""
        for span in self._spans[position][:1]:
            if span.end == len(self._heard.key) and len(span.key) >= tuning.CUT_SHORT_LETTERS:
                for word, step in state.words.items() if span.key not in self._grammar.words else ():
                    if word.startswith(span.key) and not self._is_decisive(word):
                        yield Edit(position, span.end, step.written, tuning.CUT_SHORT_COST, Risk.LOOSE), step.state

    def _in_a_names_place(self, edit: Edit) -> Edit:
        """What was heard may be a room that is not listed: "in the attic" is not "in the area"."""
        is_small = edit.is_decisive or edit.written in self._heard.lexicon.joiners
        return edit if edit.risk is Risk.PLAIN or is_small else edit._replace(risk=Risk.UNLISTED)

    def _search(self, state: State, position: int, in_target: bool) -> Iterator[tuple[Edit, State]]:
        if position not in self._spans:
            self._spans[position] = list(self._spans_at(position))
        for span in self._spans[position]:
            near = _near(span, state.coarse_sounds, self._share(span))
            judged = {key: verdict for key in near if (verdict := self._judge(span, key, in_target))}
            for word, twin in self._twins if judged else ():
                if word in judged and twin in state.words and twin != span.key:
                    rival = (judged[word][0] + tuning.TWIN_COST, Risk.LOOSE)
                    judged[twin] = min(judged.get(twin, rival), rival)
            for key, (cost, risk) in judged.items():
                step = state.words[key]
                yield Edit(position, span.end, step.written, cost, risk, self._is_decisive(key)), step.state
            if not (in_target or any(map(self._is_decisive, span.words)) or UNSPACED.match(span.key)):
                yield from self._pairs(state, position, span)

    def _pairs(self, state: State, position: int, span: _Span) -> Iterator[tuple[Edit, State]]:
        for pair in _near(span, state.word_pairs, tuning.PAIR_DISTANCE_SHARE):
            sound = sound_of(" ".join(pair))
            apart = distance(span.sound, sound)
            # With a word in common, the difference lies in the other, which must stand on its own.
            if not set(pair).isdisjoint(span.words) or not self._polar.isdisjoint(pair):
                continue
            if not _fits(span, sound, apart, tuning.PAIR_DISTANCE_SHARE):
                continue
            if all(distance(span.sound, sound_of(word)) > apart for word in pair):
                first = state.words[pair[0]]
                second = first.state.words[pair[1]]
                risk = _risk_at(apart)
                written, cost = f"{first.written} {second.written}", len(pair) * tuning.SLIP_COST + apart
                yield Edit(position, span.end, written, cost, risk, any(map(self._is_decisive, pair))), second.state

    def _is_decisive(self, word: str) -> bool:
        return word in self._polar or word in self._grammar.number_words

    def _spans_at(self, position: int) -> Iterator[_Span]:
        heard = self._heard
        first = heard.token_at[position]
        ends = heard.edges[first + 1 : first + 1 + tuning.MAX_JOINED_WORDS]
        for count, end in enumerate(ends):
            key = heard.key[position:end]
            if not self._fixed.isdisjoint(range(position, end)) or (count and UNSPACED.search(key)):
                return
            words = tuple(token.key for token in heard.tokens[first : first + count + 1])
            sound, *shorter = (sound_of(" ".join(part)) for part in (words, words[1:], words[:-1]) if part)
            yield _Span(end, key, words, sound, tuple(shorter))

    def _judge(self, span: _Span, word: str, in_target: bool) -> tuple[float, Risk] | None:
        sound = sound_of(word)
        apart = distance(span.sound, sound)
        if span.key == word or not _fits(span, sound, apart, self._share(span)) or self._reverses(span.key, word):
            return None
        if len(span.words) > 1 and apart > tuning.KNOWN_WORD_DISTANCE and self._is_meant(span, word):
            return None
        risk = self._risk(span.key, word, apart, in_target)
        return None if risk is None else (tuning.SLIP_COST + apart, risk)

    def _is_meant(self, span: _Span, word: str) -> bool:
        # "And lock" must have "unlock" as a rival.
        if any((heard, word) in self._twins for heard in span.words):
            return False
        return any(map(self._is_decisive, span.words)) or self._grammar.words.issuperset(span.words)

    def _share(self, span: _Span) -> float:
        is_joiner = span.key in self._heard.lexicon.joiners
        return tuning.JOINER_DISTANCE_SHARE if is_joiner else tuning.WORD_DISTANCE_SHARE

    def _reverses(self, heard: str, word: str) -> bool:
        if heard in self._polar and word in self._polar:
            return True
        reversers = self._heard.lexicon.reversers
        return any(heard == prefix + word or word == prefix + heard for prefix in reversers)

    def _risk(self, heard: str, word: str, apart: float, in_target: bool) -> Risk | None:
        """None if the heard word means something of its own."""
        grammar = self._grammar
        if heard in grammar.number_words and apart > 0:
            return Risk.DOUBTFUL if word in grammar.number_words and not in_target else None
        if apart == 0 or (not self._is_decisive(heard) and self._is_plain(heard, word, apart)):
            return Risk.PLAIN
        if in_target:
            return None if self._is_decisive(heard) or heard in grammar.words else Risk.UNLISTED
        is_joiner = heard in self._heard.lexicon.joiners
        if is_joiner and self._is_decisive(word) and apart > tuning.KNOWN_WORD_DISTANCE:
            return None
        if heard in grammar.words and not is_joiner:
            if min(apart, OSA.distance(heard, word)) > tuning.KNOWN_WORD_DISTANCE:
                return None
            if heard in grammar.value_words or self._is_decisive(heard):
                return Risk.DOUBTFUL
        return _risk_at(apart)

    def _is_plain(self, heard: str, word: str, apart: float) -> bool:
        joiners = self._heard.lexicon.joiners
        if (heard in joiners and word in joiners) or heard == word + "s" or word == heard + "s":
            return True
        if heard in self._grammar.value_words:
            return False
        is_long = len(word) >= tuning.TYPO_MIN_LETTERS and heard[0] == word[0]
        is_typo = OSA.distance(heard, word) == 1 and (is_long or sorted(heard) == sorted(word))
        return is_typo or apart <= tuning.SOUND_ALIKE_DISTANCE


def _near(span: _Span, sounds: Mapping[_Key, str], share: float) -> list[_Key]:
    """A quick first cut, as a list can hold thousands of words."""
    found = process.extract(
        span.sound.coarse, sounds, scorer=Levenshtein.normalized_distance, score_cutoff=share, limit=tuning.BEAM
    )
    return [key for _, _, key in found]


def _fits(span: _Span, sound: Sound, apart: float, share: float) -> bool:
    reach = min(share * max(len(span.sound.fine), len(sound.fine)), tuning.WORD_DISTANCE_MAX)
    # A word that brings the span no nearer is an extra word, not part of a slip.
    return apart <= reach and all(distance(shorter, sound) > apart for shorter in span.shorter)


def _risk_at(apart: float) -> Risk:
    return Risk.DOUBTFUL if apart > tuning.DOUBTFUL_DISTANCE else Risk.LOOSE
