"""Runs the keyword CNN while there may be speech, and follows the bursts that the speech comes in."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from agent.core.audio import FRAME, Samples, samples
from agent.core.endpointing import Endpointer
from agent.core.sound import START_PROBABILITY, Sound
from agent.models.keywords import KeywordStream
from agent.pipeline.place import Place

GATE_PROBABILITY = 0.1
GATE_HOLD = samples(0.4)
PRE_ROLL = 20 * FRAME
BURST_PAUSE = 7 * FRAME
BURST_PATIENCE = 5 * FRAME
SHORTEST_WORD = 3 * FRAME
CNN_HEARS_SPEECH = 0.8
PEAK_FRAMES = 5
MEMORY_FRAMES = samples(2) // FRAME


class Spotter:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._labels = place.engine.keywords.labels
        self._stream: KeywordStream | None = None
        self._open_until: Samples = 0
        self._recent: deque[NDArray[np.float32]] = deque(maxlen=MEMORY_FRAMES)
        self.burst = Endpointer(place.tape.now, patience=BURST_PATIENCE)
        """The speech since the last pause."""
        self.quiet_since: Samples = -place.engine.pace.long_pause
        """Where the burst before it ended."""
        self._last_presence = 0.0

    def feed(self, sound: Sound, wanted: bool) -> None:
        self._run_cnn(sound, wanted)
        if self.burst.start is not None and self.burst.pause >= BURST_PAUSE:
            if self.burst.end - self.burst.start >= SHORTEST_WORD:
                self.quiet_since, self._last_presence = self.burst.end, self.burst.presence
            self.burst = Endpointer(self.burst.now, patience=BURST_PATIENCE)
        # Silero can miss a word as short as "up" altogether.
        unnoticed = self.burst.start is None or self.burst.end - self.burst.start < SHORTEST_WORD
        if (
            unnoticed
            and self._recent
            and self._recent[-1].max() >= CNN_HEARS_SPEECH
            and self._place.tape.now - self.quiet_since > GATE_HOLD
        ):
            sound = replace(sound, probability=max(sound.probability, START_PROBABILITY))
        self.burst.feed(sound)

    def _run_cnn(self, sound: Sound, wanted: bool) -> None:
        tape = self._place.tape
        if sound.probability >= GATE_PROBABILITY:
            self._open_until = tape.now + GATE_HOLD
        if not wanted or tape.now > self._open_until:
            self._stream = None
            self._recent.clear()
            return
        unheard = FRAME if self._stream else PRE_ROLL
        self._stream = self._stream or self._place.engine.keywords.stream()
        self._recent.extend(self._stream.feed(tape.audio(tape.now - unheard, tape.now)))

    def follows_talk(self, within: Samples) -> bool:
        burst = self.burst
        is_soon = burst.start is not None and burst.start - self.quiet_since < within
        return is_soon and not burst.stands_out_from(self._last_presence)

    def probability(self, label: str) -> float:
        """That this word has just ended."""
        return float(self._recent[-1][self._labels.index(label)]) if self._recent else 0.0

    def has_just_fallen(self, probability: float) -> bool:
        """Below this, for every word. That comes about 0.3 s after a word's end."""
        return len(self._recent) > 1 and self._recent[-1].max() < probability <= self._recent[-2].max()

    def peaks(self, since: Samples) -> dict[str, float]:
        rows = list(self._recent)[-((self._place.tape.now - since) // FRAME) :]
        return peaks_in(np.array(rows), self._labels) if rows else {}


def peaks_in(rows: NDArray[np.float32], labels: Sequence[str]) -> dict[str, float]:
    """Over a few frames, since "off" passes for "up" in one or two."""
    return dict(zip(labels, np.sort(rows, axis=0)[-PEAK_FRAMES:].mean(axis=0).tolist(), strict=True))
