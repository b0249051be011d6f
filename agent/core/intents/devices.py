"""What a name stands for, when its list does not say."""

import re
from functools import lru_cache
from typing import NamedTuple

from hassil.expression import Sentence
from hassil.sample import sample_expression

from agent.core.intents.grammar import parse
from agent.core.intents.lexicon import lexicon_of
from agent.core.intents.schema import Sentences
from agent.core.intents.text import Heard, key_of

WAYS_IN = frozenset({"garage", "gate", "door"})
"""Home Assistant's device classes."""
# A wrong guess at one of these reverses the action: 打开 turns a light on, but a lock off.
_ONLY_IF_NAMED = frozenset({"lock", "cover", "valve", "todo", "person"})
_ANY_DEVICE = frozenset({"switch", "sensor", "binary_sensor", "scene", "script", "button"})
_SCRIPTS = {"en": re.compile("[A-Za-z]"), "ko": re.compile("[가-힣]"), "zh": re.compile("[一-鿿]")}
_TRAILING_NUMBER = re.compile(r"[\s\d]+$")


class Kind(NamedTuple):
    domain: str | None = None
    device_class: str | None = None

    @property
    def is_way_in(self) -> bool:
        return self.domain == "lock" or self.device_class in WAYS_IN

    def could_be(self, domain: str) -> bool:
        """For a guessed kind."""
        if self.domain is None:
            return domain not in _ONLY_IF_NAMED
        if self.is_way_in:
            return domain in (self.domain, "binary_sensor")
        return domain == self.domain or domain in _ANY_DEVICE


class Guesser:
    def __init__(self, language: str, builtin: Sentences) -> None:
        self._language = language
        self._cover_words = [] if lexicon_of(language).kinds else _cover_words(language, builtin)

    def kind_of(self, name: str) -> Kind:
        kind = _kind_by_lexicon(name)
        if kind.domain or not self._cover_words:
            return kind
        key = key_of(name, self._language)
        return next((kind for word, kind in self._cover_words if word in key), kind)


@lru_cache(maxsize=1024)
def _kind_by_lexicon(name: str) -> Kind:
    """The last telling word decides: a garage door light is a light. A name can be in any language."""
    found = []
    for language, letters in _SCRIPTS.items():
        if letters.search(name):
            spoken = Heard(_TRAILING_NUMBER.sub("", name), language).spoken
            for kind, pattern in lexicon_of(language).kinds.items():
                found += [(word.end(), len(word[0]), kind) for word in re.finditer(pattern, spoken)]
    return Kind(*max(found)[-1].split("/")) if found else Kind()


def _cover_words(language: str, builtin: Sentences) -> list[tuple[str, Kind]]:
    """The built-in sentences' words for doors, gates and blinds, longest first."""
    covers = builtin.lists.get("cover_classes")
    rules = {name: Sentence(parse(rule)) for name, rule in builtin.expansion_rules.items()}
    words: dict[str, Kind] = {}
    for value in (covers.values if covers else None) or ():
        kind = Kind("lock") if value.out == "door" else Kind("cover", str(value.out))
        texts = sample_expression(parse(value.spoken), expansion_rules=rules, expand_lists=False)
        words |= {key_of(text, language): kind for text in texts}
    return sorted(((word, kind) for word, kind in words.items() if word), key=lambda entry: -len(entry[0]))
