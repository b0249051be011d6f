"""Finds every request that would open a way into the home."""

from collections.abc import Iterable, Mapping
from typing import Any

from agent.core.intents.devices import WAYS_IN, Guesser, Kind
from agent.core.intents.reading import Reading
from agent.core.intents.results import is_question, words_of
from agent.core.intents.schema import ListValue
from agent.core.intents.text import Heard, key_of

_SECURES = frozenset({"lock", "close", "shut", "secure"})
_SWITCHES = frozenset({"HassTurnOn", "HassTurnOff", "HassToggle", "HassOpenCover", "HassSetPosition"})
# A relay or a script that is named after a door works it, and either way may open it.
_RELAYS = frozenset({"switch", "input_boolean", "button", "input_button", "script", "scene", "automation"})


class Guard:
    def __init__(self, language: str, guesser: Guesser, names: Iterable[ListValue]) -> None:
        self._language = language
        self._guesser = guesser
        self._ways_in: dict[str, set[Kind]] = {}
        for name in names:
            for kind in self._kinds_of_device(name.spoken, name.context or {}):
                self._ways_in.setdefault(key_of(name.spoken, language), set()).add(kind)

    def opens(self, reading: Reading, heard: Heard) -> bool:
        if reading.inner:
            return self.opens(reading.inner, heard)
        intent, slots = reading.meaning.intent, reading.slots
        if is_question(intent):
            return False
        intent_words = words_of(intent)
        if "unlock" in intent_words or ("open" in intent_words and intent_words & WAYS_IN):
            return True
        if reading.meaning.is_custom and heard.find(heard.lexicon.unlocking):
            return True
        # An automation may pass its wildcard's words on, as a language model would get them.
        if reading.meaning.is_trigger and reading.has_wildcard and self.is_asked_to_open(heard):
            return True
        if intent_words & _SECURES or (intent.startswith("Hass") and intent not in _SWITCHES):
            return False
        return any(_is_opened(kind, intent, slots) for kind in self._targets(reading))

    def opens_device(self, intent: str, slots: dict[str, Any], context: Mapping[str, Any]) -> bool:
        """For a device that Home Assistant is about to act on, described as in a list's `context`."""
        return intent in _SWITCHES and any(_is_opened(k, intent, slots) for k in self._kinds_of_device(None, context))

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
            return list(set().union(*self._ways_in.values())) if reading.meaning.intent in _SWITCHES else []
        # Only the slots reach Home Assistant, which may then take a lock for the light of the same name.
        listed = self._ways_in.get(key_of(str(name), self._language), set())
        asked = _each(reading.slots.get("domain"))
        namesakes = [kind for kind in listed if asked == [None] or kind.domain in asked]
        if namesakes and domains == [None]:
            return namesakes
        return namesakes + [kind for domain in domains for each in classes for kind in self._kinds(name, domain, each)]

    def _kinds_of_device(self, name: str | None, context: Mapping[str, Any]) -> list[Kind]:
        """A relay that any of its `names` gives away is guarded under all of them."""
        names = _each(context.get("names", name))
        return [
            kind for each in names for kind in self._kinds(each, context.get("domain"), context.get("device_class"))
        ]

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
