"""Whether the speaker may have more to say."""

from collections.abc import Iterator, Sequence

from agent.core.intents import tuning
from agent.core.intents.automaton import Slot
from agent.core.intents.reading import Reader, Reading
from agent.core.intents.search import Path, budget

_PLACES = frozenset({"area", "floor"})
_MAX_OPEN_WILDCARD_LETTERS = 16
"""Past this, a text such as "put it down and come here" is talk, not the start of "put ... on my list"."""
_MIN_OPENING_LETTERS = 4


def is_finished(reader: Reader, paths: Sequence[Path], command: Reading, name_is_unique: bool) -> bool:
    harmless = _PLACES if name_is_unique else frozenset()
    for path in paths:
        whole = reader.readings([path])
        if whole and _ends_open(path, reader):
            return False
        # A reading that lost to the command would lose again after a word that changes neither.
        same = {reading.effect for reading in [command, *whole]}
        if _is_beside_the_point(path, command.path):
            continue
        for future, added in _futures(reader, path):
            if any(slot.is_delayed_command for slot in added):
                continue
            new = {slot.name for slot in added if not slot.is_capture} - harmless
            if path.open_slot or new or future.effect not in same:
                return False
    return True


def is_opening(reader: Reader, path: Path) -> bool:
    """Whether a path is a fair start of a sentence."""
    letters = reader.heard.letters(0, len(reader.heard.key)) - path.spare_letters
    numbers = sum(reader.heard.letters(fill.start, fill.end) for fill in path.fills if fill.slot.range)
    if letters - numbers < _MIN_OPENING_LETTERS or path.spare_letters > _MAX_OPEN_WILDCARD_LETTERS:
        return False
    if path.cost > budget(letters) * tuning.TEXT_BUDGET_SHARE or any(fill.is_opening for fill in path.fills):
        return False
    return any(_futures(reader, path))


def _ends_open(path: Path, reader: Reader) -> bool:
    """More words would join a last wildcard, or a last number: twenty, five."""
    last = path.fills[-1] if path.fills else None
    return bool(last and last.end == len(reader.heard.key) and (last.slot.values is None or last.slot.range))


def _is_beside_the_point(path: Path, command: Path) -> bool:
    """Any text can start a wildcard or a delayed command, and any skip word can be skipped."""
    is_wild = any(fill.slot.values is None and fill not in command.fills for fill in path.fills)
    return is_wild or path.slack > command.slack


def _futures(reader: Reader, path: Path) -> Iterator[tuple[Reading, frozenset[Slot]]]:
    for meaning, added in path.state.outcomes if path.open_slot else path.state.futures:
        if reading := reader.reading(meaning, path, is_whole=False):
            yield reading, added
