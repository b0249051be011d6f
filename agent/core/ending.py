"""Whether a pause ends an utterance."""

from collections.abc import Callable
from typing import Protocol

from agent.core.audio import Samples
from agent.core.endpointing import Endpointer
from agent.core.pace import COMMAND_PAUSE, DROWNED_PAUSE, LONGEST_COMMAND, SOFT_EDGES, UNSURE_PAUSE, Pace


class Outlook(Protocol):
    """What the words so far come to. Each answer may cost a decode, so it is asked for only when it matters."""

    @property
    def is_finished_command(self) -> bool:
        """Only if the first reading was a command too, near one, or short and doubtful."""

    @property
    def stops_short(self) -> bool:
        """Whether this is plainly the first part of a command."""

    @property
    def sounds_open(self) -> bool: ...

    @property
    def is_doubtful(self) -> bool:
        """Whether it has the tune of a hesitation, or needs a second look, which outlasts a short pause anyway."""

    @property
    def acts(self) -> bool: ...

    @property
    def may_go_on(self) -> bool:
        """Whether more words could change the command."""

    @property
    def is_nothing(self) -> bool:
        """Whether this can be forgotten. Speech that was not understood cannot: it may have been "don't"."""


def is_over(endpointer: Endpointer, pace: Pace, outlook: Callable[[], Outlook], spoken: Samples, resumed: bool) -> bool:
    """`resumed` says that the speaker was heard to go on, while a decode ran."""
    pause = endpointer.pause - (DROWNED_PAUSE if endpointer.drowned else 0)
    if pause >= pace.long_pause:
        return True
    if pause < COMMAND_PAUSE or endpointer.stirring:
        return False
    is_early = pause < pace.open_pause
    is_silent = endpointer.silence >= COMMAND_PAUSE
    if is_early and pause < pace.pause + min(SOFT_EDGES, endpointer.pause - endpointer.silence):
        return spoken < LONGEST_COMMAND and is_silent and not resumed and outlook().is_finished_command
    if outlook().stops_short or (is_early and outlook().sounds_open):
        return False
    is_soon = is_early and pause < pace.pause + UNSURE_PAUSE
    if is_soon and (endpointer.breaks_off or outlook().is_doubtful) and not outlook().acts:
        return False
    return not outlook().acts or not (resumed or (is_early and (outlook().may_go_on or not is_silent)))
