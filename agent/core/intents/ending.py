"""Whether the speaker may have more to say."""

from collections.abc import Iterator, Sequence

from agent.core.intents import tuning
from agent.core.intents.automaton import Slot
from agent.core.intents.reading import Reader, Reading
from agent.core.intents.search import Path, budget

_PLACES = frozenset({"area", "floor"})
_MAX_OPEN_WILDCARD_LETTERS = 16
"""Past this, a text such as "put it down and come here" is talk, not the start of "put ... on my list"."""
_MIN_OPENING_LETTERS = 3


def is_finished(reader: Reader, paths: Sequence[Path], command: Reading, name_is_unique: bool) -> bool:
    end = len(reader.heard.key)
    for path in paths:
        last = path.fills[-1] if path.fills and path.fills[-1].end == end else None
        if last and (last.slot.values is None or last.slot.range):
            # More words would join the wildcard, or the number: twenty, five.
            if reader.readings([path]):
                return False
            if last.slot.values is None:
                continue
        for future, added in _futures(reader, path):
            if any(slot.is_delayed_command for slot in added):
                continue
            new = {slot.name for slot in added if not slot.is_capture}
            if path.open_slot or new - (_PLACES if name_is_unique else set()):
                return False
            if future.effect != command.effect:
                return False
    return True


def is_opening(reader: Reader, path: Path) -> bool:
    """Whether a path is a fair start of a sentence."""
    heard = reader.heard
    letters = heard.letters(0, len(heard.key)) - path.wild_letters
    if path.state is reader.grammar.start or heard.key in heard.lexicon.joiners:
        return False
    if letters < _MIN_OPENING_LETTERS or path.wild_letters > _MAX_OPEN_WILDCARD_LETTERS:
        return False
    if path.cost > budget(letters) * tuning.TEXT_BUDGET_SHARE or _starts_wild(reader, path):
        return False
    return any(_futures(reader, path))


def _starts_wild(reader: Reader, path: Path) -> bool:
    before = reader.heard.key[: path.fills[0].start] if path.fills and path.fills[0].is_wildcard else None
    return before is not None and (not before or before in reader.grammar.skip_words)


def _futures(reader: Reader, path: Path) -> Iterator[tuple[Reading, frozenset[Slot]]]:
    for meaning, added in path.state.outcomes if path.open_slot else path.state.futures:
        if reading := reader.reading(meaning, path, is_whole=False):
            yield reading, added
