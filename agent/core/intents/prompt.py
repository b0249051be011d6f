"""The words that Whisper should expect: the user's names and templates.

The built-in sentences' commonest words are kept apart, for a second look at what is surely a voice. In every prompt
they would have it hear "pause" in noise.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from hassil import expression as syntax

from agent.core.intents.automaton import TARGET_SLOTS
from agent.core.intents.examples import examples
from agent.core.intents.grammar import parse
from agent.core.intents.lexicon import family, lexicon_of
from agent.core.intents.schema import ListValue, Sentences, SlotList
from agent.core.intents.text import UNSPACED, key_of, tokenize

_UNSPACED_LANGUAGES = ("zh", "ko", "ja", "th")


class Prompt:
    def __init__(self, language: str, builtin: Sentences, custom: Sentences) -> None:
        self._language = language
        lists = dict(custom.lists)
        targets = [self._values(lists.pop(name)) for name in TARGET_SLOTS if name in lists]
        self._names = [name for names in targets for name in names]
        blocks = [block for intent in custom.intents.values() for block in intent.data]
        own_lists = [*lists.values(), *(own for block in blocks for own in block.lists.values())]
        own = [phrase for slot_list in own_lists for phrase in self._values(slot_list)]
        for block in blocks:
            rules = builtin.expansion_rules | custom.expansion_rules | block.expansion_rules
            own += [phrase for sentence in block.sentences for phrase in _phrases(parse(sentence), rules)]
        self.examples = examples(language, builtin, custom)
        self._others = list(self._with_a_new_word([*self.examples, *own]))
        self.everyday_words = list(lexicon_of(language).everyday) if builtin.intents else []

    def phrases(self, area: str | None) -> list[str]:
        room = key_of(area or "", self._language)
        here = [name for name in self._names if room in key_of(name, self._language)] if room else []
        return list(dict.fromkeys([*here, *self._names, *self._others]))

    def _values(self, slot_list: SlotList) -> list[str]:
        phrases = [phrase for value in slot_list.values or () for phrase in _value_phrases(value)]
        # Another language's script in the prompt draws Whisper into that language.
        if family(self._language) in _UNSPACED_LANGUAGES:
            return phrases
        return [phrase for phrase in phrases if not UNSPACED.search(phrase)]

    def _with_a_new_word(self, phrases: Iterable[str]) -> Iterator[str]:
        seen: set[str] = set()
        for phrase in phrases:
            words = {token.key for token in tokenize(phrase, self._language)}
            if not words <= seen:
                seen |= words
                yield phrase


def _value_phrases(value: ListValue) -> Iterable[str]:
    return [value.spoken] if value.is_literal else _phrases(parse(value.spoken), {})


def _phrases(expression: syntax.Expression, rules: Mapping[str, str]) -> Iterator[str]:
    """The runs of plain words in a template."""
    if isinstance(expression, syntax.RuleReference) and expression.rule_name in rules:
        yield from _phrases(parse(rules[expression.rule_name]), rules)
    elif isinstance(expression, syntax.TextChunk) and expression.text.strip():
        yield expression.text.strip()
    elif isinstance(expression, syntax.Group):
        in_a_row = isinstance(expression, syntax.Sequence)
        for is_text, items in groupby(expression.items, lambda item: isinstance(item, syntax.TextChunk)):
            run = list(items)
            if is_text and in_a_row:
                run = [syntax.TextChunk("".join(c.text for c in run if isinstance(c, syntax.TextChunk)))]
            for item in run:
                yield from _phrases(item, rules)
