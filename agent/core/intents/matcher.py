"""Decides what a text commands, if anything."""

from collections import Counter
from collections.abc import Mapping
from copy import deepcopy

from agent.core.intents import choice, ending, tuning
from agent.core.intents.devices import Guesser
from agent.core.intents.grammar import compile_grammar
from agent.core.intents.lexicon import family
from agent.core.intents.prompt import Prompt
from agent.core.intents.reading import Reader, Reading
from agent.core.intents.results import Command, Refusal, Scorer
from agent.core.intents.schema import ListValue, Sentences
from agent.core.intents.search import Path
from agent.core.intents.spelling import template_wording
from agent.core.intents.text import Heard, key_of
from agent.core.intents.unlocking import Guard

MAX_CHARACTERS = 500
"""A longer text is no command, and is not searched."""
_SOME_ROOM = "here"


class Language:
    """One language's sentences and lists. Raises TemplateError."""

    def __init__(self, tag: str, builtin: Sentences, custom: Sentences, allow_unlock: bool) -> None:
        self._tag = tag
        self._allow_unlock = allow_unlock
        self._grammar = compile_grammar(tag, builtin, custom)
        self._guesser = Guesser(tag, builtin)
        names = _values(custom, "name")
        self._guard = Guard(tag, self._guesser, names)
        self._name_counts = Counter(str(name.out) for name in names)
        self._areas = {key_of(area.spoken, tag): area.out for area in _values(custom, "area")}
        self._rooms = custom.rooms
        self.prompt = Prompt(tag, builtin, custom)

    def match(self, text: str, area: str | None, score: Scorer | None) -> Command | Refusal:
        reader = self._reader(text, area)
        paths = reader.paths()
        if readings := reader.readings(paths):
            return self._exact(reader, paths, readings, area)
        # The start of a sentence is not a slip for a shorter one.
        is_partial = any(ending.is_opening(reader, path) for path in paths if not path.has_wildcard)
        candidates = [] if is_partial else choice.nearest(reader)
        if not candidates:
            return self._refusal(reader.heard, Refusal("no_match"))
        chosen = choice.by_audio(candidates, text.strip(), score) if score else choice.by_text(candidates)
        if isinstance(chosen, Refusal):
            if chosen.reason == "no_match" and self._guard.opens(candidates[0].reading, reader.heard):
                chosen = Refusal("not_allowed")
            return self._refusal(reader.heard, chosen)
        return self._mended(chosen, self._wording(reader, chosen.candidate.reading, area), area)

    def is_exact_command(self, text: str, area: str | None) -> bool:
        reader = self._reader(text, area)
        readings = reader.readings(paths := reader.paths())
        return bool(readings) and isinstance(self._exact(reader, paths, readings, area), Command)

    def is_unfinished(self, text: str) -> bool:
        reader = self._reader(text, _SOME_ROOM)
        if reader.readings(reader.paths()):
            return False
        paths = reader.paths(tuning.UNFINISHED_BUDGET)
        whole = reader.readings(paths)
        if whole:
            paths = [path for path in paths if path.cost < whole[0].path.cost and not path.has_wildcard]
        return any(ending.is_opening(reader, path) for path in paths)

    def is_familiar(self, text: str) -> bool:
        known = [
            token.key in self._grammar.words or token.number is not None for token in Heard(text, self._tag).tokens
        ]
        return sum(known) >= max(tuning.FAMILIAR_WORDS, tuning.FAMILIAR_SHARE * len(known))

    def _reader(self, text: str, area: str | None) -> Reader:
        listed = self._areas.get(key_of(area or "", self._tag))
        room = self._rooms.get(area or "") or (listed if isinstance(listed, str) else area)
        return Reader(self._grammar, self._guesser, Heard(text, self._tag), room)

    def _exact(self, reader: Reader, paths: list[Path], readings: list[Reading], area: str | None) -> Command | Refusal:
        best = readings[0]
        opens = any(self._guard.opens(other, reader.heard) for other in readings if other.rank == best.rank)
        if opens and not self._allow_unlock:
            return Refusal("not_allowed")
        if choice.is_unclear(readings):
            return Refusal("ambiguous")
        finished = not opens and self._is_finished(reader, paths, best)
        text, wording = reader.heard.text.strip(), self._wording(reader, best, area)
        return Command(best.meaning.intent, deepcopy(best.slots), text, 1.0, True, finished, wording)

    def _mended(self, chosen: choice.Choice, wording: str | None, area: str | None) -> Command | Refusal:
        reading, text = chosen.candidate
        reader = self._reader(text, area)
        if self._guard.opens(reading, reader.heard):
            return Refusal("not_allowed")
        paths = reader.paths()
        finished = any(self._is_finished(reader, paths, again) for again in reader.readings(paths)[:1])
        return Command(
            reading.meaning.intent, deepcopy(reading.slots), text, chosen.confidence, False, finished, wording
        )

    def _wording(self, reader: Reader, reading: Reading, area: str | None) -> str | None:
        """Unless Home Assistant has the source's device in an area, only the words can tell it the room."""
        return template_wording(self._grammar, reader.heard, reading, name_the_room=area not in self._rooms)

    def _is_finished(self, reader: Reader, paths: list[Path], reading: Reading) -> bool:
        name_is_unique = self._name_counts[str(reading.slots.get("name"))] == 1
        return ending.is_finished(reader, paths, reading, name_is_unique)

    def _refusal(self, heard: Heard, otherwise: Refusal) -> Refusal:
        if heard.negations():
            return Refusal("negated")
        if otherwise.reason == "no_match" and not self._allow_unlock and self._guard.is_asked_to_open(heard):
            return Refusal("not_allowed")
        return otherwise

    def refusal_unread(self, text: str) -> Refusal:
        return self._refusal(Heard(text, self._tag), Refusal("no_match"))


class Matcher:
    """Safe to call from several threads."""

    def __init__(self, languages: Mapping[str, Language]) -> None:
        self._languages = dict(languages)

    def match(
        self, text: str, language: str, area: str | None = None, score: Scorer | None = None
    ) -> Command | Refusal:
        """`area` is where the text was heard. `score` is called at most once, and only to mend."""
        if len(text) > MAX_CHARACTERS:
            return self._language(language).refusal_unread(text)
        return self._language(language).match(text, area, score)

    def is_exact_command(self, text: str, language: str, area: str | None) -> bool:
        """Spares the search for near sentences."""
        return len(text) <= MAX_CHARACTERS and self._language(language).is_exact_command(text, area)

    def is_unfinished(self, text: str, language: str) -> bool:
        """Whether the text is, or is nearly, the start of a sentence but not yet a whole one."""
        return len(text) <= MAX_CHARACTERS and self._language(language).is_unfinished(text)

    def is_familiar(self, text: str, language: str) -> bool:
        """Whether the text is made of the grammar's words, like a command of which one was misheard."""
        return len(text) <= MAX_CHARACTERS and self._language(language).is_familiar(text)

    def prompt_phrases(self, language: str, area: str | None = None) -> list[str]:
        """Distinct words, phrases and example sentences for Whisper's prompt, the most valuable first."""
        return self._language(language).prompt.phrases(area)

    def examples(self, language: str) -> list[str]:
        return self._language(language).prompt.examples

    def everyday_words(self, language: str) -> list[str]:
        return self._language(language).prompt.everyday_words

    def _language(self, tag: str) -> Language:
        """Whisper's "en" finds a loaded "en-GB"."""
        for loaded in sorted(self._languages, key=lambda loaded: loaded != tag):
            if family(loaded) == family(tag):
                return self._languages[loaded]
        raise KeyError(f"{tag} is not among the loaded languages: {', '.join(self._languages)}")


def _values(sentences: Sentences, list_name: str) -> list[ListValue]:
    return (sentences.lists[list_name].values or []) if list_name in sentences.lists else []
