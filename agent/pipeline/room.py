"""What the parts of one stream's session share."""

import time
from dataclasses import dataclass, field

from agent.core.tape import Tape
from agent.pipeline.engine import Engine


@dataclass
class Room:
    name: str
    engine: Engine
    language: str
    """Of the last transcript."""
    tape: Tape = field(default_factory=Tape)
    arrived: float = 0
    """When the tape's last frame came in, by the monotonic clock."""

    def lag_seconds(self) -> float:
        return time.monotonic() - self.arrived
