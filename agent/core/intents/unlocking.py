"""Finds every request that would open a way into the home."""

import re
from collections.abc import Iterable
from typing import Any

from agent.core.intents.devices import WAYS_IN, Guesser, Kind
from agent.core.intents.reading import Reading
from agent.core.intents.schema import ListValue
from agent.core.intents.text import Heard, key_of

_NAME_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ASKS = frozenset({"is", "query", "status", "check"})
_SECURES = frozenset({"lock", "close", "shut", "secure"})
_SWITCHES = frozenset({"HassTurnOn", "HassTurnOff", "HassToggle", "HassOpenCover", "HassSetPosition"})
# A relay or a script that is named after a door works it, and either way may open it.
_RELAYS = frozenset({"switch", "input_boolean", "button", "input_button", "script", "scene", "automation"})


class Guard:
    def __init__(self, language: str, guesser: Guesser, names: Iterable[ListValue]) -> None:
        self._language = language
        self._guesser = guesser
        self._ways_in: dict[str, Kind] = {}
        for name in names:
            context = name.context or {}
            for kind in self._kinds(name.spoken, context.get("domain"), context.get("device_class")):
                self._ways_in[key_of(name.spoken, language)] = kind

    def opens(self, reading: Reading, heard: Heard) -> bool:
        if reading.inner:
            return self.opens(reading.inner, heard)
        intent, slots = reading.meaning.intent, reading.slots
        intent_words = {word.lower() for word in _NAME_WORDS.findall(intent)}
        if intent_words & _ASKS or intent.startswith(("Get", "HassGet")):
            return False
        if "unlock" in intent_words or ("open" in intent_words and intent_words & WAYS_IN):
            return True
        if reading.meaning.is_custom and heard.find(heard.lexicon.unlocking):
            return True
        if intent_words & _SECURES or (intent.startswith("Hass") and intent not in _SWITCHES):
            return False
        return any(_is_opened(kind, intent, slots) for kind in self._targets(reading))

    def is_asked_to_open(self, heard: Heard) -> bool:
        """For a text that matches no sentence, which a language model might yet carry out."""
        if heard.find(heard.lexicon.unlocking):
            return True
        return not heard.find(heard.lexicon.question) and any(name in heard.key for name in self._ways_in)

    def _targets(self, reading: Reading) -> list[Kind]:
        known = reading.context | reading.slots
        domains, classes = _each(known.get("domain")), _each(known.get("device_class"))
        name = known.get("name")
        if name is None and domains == classes == [None]:
            # With only a room, Home Assistant switches all that is in it.
            return list(set(self._ways_in.values())) if reading.meaning.intent in _SWITCHES else []
        if listed := self._ways_in.get(key_of(str(name), self._language)) if domains == [None] else None:
            return [listed]
        return [kind for domain in domains for each in classes for kind in self._kinds(name, domain, each)]

    def _kinds(self, name: Any, domain: Any, device_class: Any) -> list[Kind]:
        """The way in that these describe, if they do."""
        if domain == "lock":
            return [Kind("lock")]
        if domain in ("cover", None) and (device_class in WAYS_IN or (domain and not name and not device_class)):
            return [Kind("cover", device_class)]
        if not name or not (domain in _RELAYS or (domain in ("cover", None) and not device_class)):
            return []
        guess = self._guesser.kind_of(str(name))
        return [Kind(domain) if domain else guess] if guess.is_way_in else []


def _is_opened(kind: Kind, intent: str, slots: dict[str, Any]) -> bool:
    """Home Assistant turns a lock on to lock it, but a cover on to open it."""
    if kind.domain == "lock":
        return intent != "HassTurnOn"
    if kind.domain == "cover":
        return intent != "HassTurnOff" and not (intent == "HassSetPosition" and slots.get("position") == 0)
    return True


def _each(value: Any) -> list[Any]:
    return [item if item is None else str(item) for item in (value if isinstance(value, list) else [value])]
