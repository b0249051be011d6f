"""Holds messages while the broker is away."""

import time
from collections import deque
from collections.abc import Callable

from agent.io.topics import Message

CAPACITY = 1000
FRESH_SECONDS = 5
"""An older event is dropped: a door must not unlock a minute late."""


class Outbox:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._waiting: deque[tuple[float, Message]] = deque()
        self._retained: dict[str, Message] = {}
        self.dropped = 0

    def put(self, message: Message) -> None:
        if message.retain:
            self._retained[message.topic] = message
        if len(self._waiting) == CAPACITY:
            self._drop_oldest()
        self._waiting.append((self._clock(), message))

    def retained(self) -> list[Message]:
        """What to say again on each connection, since a restarted broker may have forgotten it."""
        return list(self._retained.values())

    def peek(self) -> Message | None:
        """The oldest fresh message. It stays until `confirm`, so a failed send is tried again."""
        while self._waiting and self._clock() - self._waiting[0][0] > FRESH_SECONDS:
            if self._retained.get(self._waiting[0][1].topic) is self._waiting[0][1]:
                break
            self._drop_oldest()
        return self._waiting[0][1] if self._waiting else None

    def confirm(self, message: Message) -> None:
        if self._waiting and self._waiting[0][1] is message:
            self._waiting.popleft()

    def _drop_oldest(self) -> None:
        self.dropped += not self._waiting.popleft()[1].retain
