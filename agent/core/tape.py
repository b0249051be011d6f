"""The last half minute of one stream, with what the voice detectors made of it."""

from collections import deque
from itertools import islice

from agent.core.audio import FRAME, Audio, Samples, samples
from agent.core.ring import RingBuffer
from agent.core.sound import Sound

FRAMES = samples(30) // FRAME
LONGEST_ONSET = samples(0.8)
ONSET_DB = 12
ONSET_GAP_FRAMES = 4


class Tape:
    def __init__(self) -> None:
        self._ring = RingBuffer(FRAMES * FRAME)
        self._sounds: deque[Sound] = deque(maxlen=FRAMES)

    @property
    def start(self) -> Samples:
        return self._ring.start

    @property
    def now(self) -> Samples:
        return self._ring.end

    def record(self, frame: Audio, sound: Sound) -> None:
        self._ring.write(frame)
        self._sounds.append(sound)

    def audio(self, start: Samples, end: Samples) -> Audio:
        return self._ring.read(start, end)

    def sounds(self, start: Samples, end: Samples) -> list[Sound]:
        newest, oldest = (max(0, (self.now - position) // FRAME) for position in (end, start))
        return list(islice(reversed(self._sounds), newest, oldest))[::-1]

    def onset(self, speech: Samples) -> Samples:
        """Where the sound that leads into this speech began. Silero can miss a whole first word, such as "don't"."""
        levels = [sound.level_db for sound in self.sounds(speech - 2 * LONGEST_ONSET, speech)]
        loud = [level > min(levels) + ONSET_DB for level in reversed(levels)]
        back = next((back for back in range(len(loud)) if not any(loud[back : back + ONSET_GAP_FRAMES])), len(loud))
        return speech - min(back * FRAME, LONGEST_ONSET)

    def erase(self, skip: Samples = 0) -> None:
        """Forgets everything, and moves on past `skip` samples."""
        self._ring.clear(skip)
        self._sounds.clear()
