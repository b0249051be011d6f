"""What the parts of one stream's session share."""

import time
from dataclasses import dataclass, field

from agent.core.tape import Tape
from agent.pipeline.engine import Engine


@dataclass
class Room:
    name: str
    area: str
    """What "here" means in a command."""
    engine: Engine
    language: str
    """Of the last transcript."""
    tape: Tape = field(default_factory=Tape)
    arrived: float = 0
    """When the tape's last frame came in, by the monotonic clock."""

    def prompt(self, language: str) -> str:
        return self.engine.prompt(self.area, language)

    def lag_seconds(self) -> float:
        return time.monotonic() - self.arrived
