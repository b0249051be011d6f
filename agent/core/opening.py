"""How an utterance came to be listened to."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.core.audio import Samples
from agent.core.caller import Caller
from agent.core.words import Word


@dataclass(frozen=True)
class Opening:
    start: Samples
    """The first sample that may be read."""
    deadline: Samples = 0
    """Until then, silence and noise leave it waiting for speech."""
    lead: str = ""
    """The wake phrase that the audio starts with."""
    lead_end: Samples = 0
    language: str | None = None
    caller: Caller | None = None
    cut: bool = False
    """Whether it may be the second half of something, which must not act."""
    context: Sequence[Word] = ()
    """The first half, where that is known."""
