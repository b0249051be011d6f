"""A fixed stretch of the most recent audio."""

import numpy as np

from agent.core.audio import Audio, Samples


class RingBuffer:
    """Addressed by position in the stream, so a reader can go back for pre-roll and can tell what it lost."""

    def __init__(self, capacity: Samples) -> None:
        self._data = np.zeros(capacity, np.float32)
        self.start: Samples = 0
        """The oldest position still held."""
        self.end: Samples = 0

    def write(self, audio: Audio) -> None:
        capacity = len(self._data)
        kept = audio[-capacity:]
        self.end += len(audio)
        self.start = max(self.start, self.end - capacity)
        at = (self.end - len(kept)) % capacity
        before_wrap = min(len(kept), capacity - at)
        self._data[at : at + before_wrap] = kept[:before_wrap]
        self._data[: len(kept) - before_wrap] = kept[before_wrap:]

    def read(self, start: Samples, end: Samples) -> Audio:
        """A copy of the part of that span that is held."""
        return self._data[np.arange(max(start, self.start), min(end, self.end)) % len(self._data)]

    def clear(self, skip: Samples = 0) -> None:
        """Erases everything, and moves on past `skip` samples that never came."""
        if self.end > self.start:
            self._data.fill(0)
        self.start = self.end = self.end + skip
