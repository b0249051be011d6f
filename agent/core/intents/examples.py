"""Whole sentences of the user's templates, for Whisper's prompt. They teach it word order, which a list cannot.

A sentence in the prompt also leans on what Whisper hears. So none names a device, a room or a number from a range, or
has a word with an opposite; and only templates with several lists are used, as their examples are seldom said.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from hassil import expression as syntax

from agent.core.intents.automaton import TARGET_SLOTS
from agent.core.intents.grammar import parse
from agent.core.intents.lexicon import lexicon_of
from agent.core.intents.schema import Sentences
from agent.core.intents.text import tokenize
from agent.core.words import is_spaced

MOST_EXAMPLES = 9
LEAST_SLOTS = 2
VALUES_TRIED = 100


@dataclass(frozen=True)
class _Wording:
    text: str = ""
    words: frozenset[str] = frozenset()
    slots: int = 0


class _Writer:
    """Takes, at each choice, the option with the most words that no example has yet."""

    def __init__(self, language: str, scope: Sentences, used: set[str]) -> None:
        self._language = language
        self._scope = scope
        self._used = used
        self._polar = lexicon_of(language).polar_words

    def write(self, expression: syntax.Expression) -> _Wording | None:
        if isinstance(expression, syntax.TextChunk):
            return self._plain(expression.text)
        if isinstance(expression, syntax.RuleReference):
            return self.write(parse(self._scope.expansion_rules[expression.rule_name]))
        if isinstance(expression, syntax.ListReference):
            return self._value(expression)
        assert isinstance(expression, syntax.Group)
        parts = list(map(self.write, expression.items))
        if isinstance(expression, syntax.Alternative):
            return self._freshest(parts)
        whole = [part for part in parts if part]
        text = (" " * isinstance(expression, syntax.Permutation)).join(part.text for part in whole)
        words = frozenset(word for part in whole for word in part.words)
        return _Wording(text, words, sum(part.slots for part in whole)) if len(whole) == len(parts) else None

    def _plain(self, text: str) -> _Wording | None:
        words = frozenset(token.key for token in tokenize(text, self._language))
        return _Wording(text, words) if words.isdisjoint(self._polar) else None

    def _value(self, reference: syntax.ListReference) -> _Wording | None:
        slot_list = self._scope.lists.get(reference.list_name)
        if reference.slot_name in TARGET_SLOTS or not (slot_list and slot_list.values):
            return None
        values = slot_list.values[:VALUES_TRIED]
        best = self._freshest([self._plain(v.spoken) if v.is_literal else self.write(parse(v.spoken)) for v in values])
        return best and _Wording(best.text, best.words, slots=1)

    def _freshest(self, options: Sequence[_Wording | None]) -> _Wording | None:
        return max(filter(None, options), key=lambda one: (len(one.words - self._used), -len(one.text)), default=None)


def examples(language: str, builtin: Sentences, custom: Sentences) -> list[str]:
    return list(islice(_examples(language, builtin.merged(custom), custom), MOST_EXAMPLES))


def _examples(language: str, everything: Sentences, custom: Sentences) -> Iterator[str]:
    used: set[str] = set()
    for block in (block for intent in custom.intents.values() for block in intent.data):
        scope = Sentences(
            lists=everything.lists | block.lists, expansion_rules=everything.expansion_rules | block.expansion_rules
        )
        for template in map(parse, block.sentences):
            if not (fullest := _Writer(language, scope, set()).write(template)) or fullest.slots < LEAST_SLOTS:
                continue
            while (wording := _Writer(language, scope, used).write(template)) and wording.words - used:
                used |= wording.words
                text = " ".join(wording.text.split())
                yield f"{text[0].upper()}{text[1:]}{'.' if is_spaced(language) else '。'}"
