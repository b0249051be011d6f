"""A place with Whisper at hand."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.core.audio import Samples, samples
from agent.core.words import Word
from agent.pipeline.engine import Engine
from agent.pipeline.place import Place

SAME_TALK = samples(1)


@dataclass
class Room(Place):
    engine: Engine
    hurried: bool = False
    """The audio is over and someone waits for its text, so a second look has no pause to hide in."""
    talk: Sequence[Word] = ()
    """The last utterance, unless it was a command."""
    talk_end: Samples = 0

    def talk_before(self, start: Samples) -> Sequence[Word]:
        """What speech that starts here carries on from. A mute or a gap erases the tape, and ends that."""
        is_on_tape = self.talk_end > self.tape.start
        return self.talk if is_on_tape and start - self.talk_end < SAME_TALK else ()

    def prompt(self, language: str, everyday: bool = False) -> str:
        return self.engine.prompt(self.area, language, everyday)
