"""Lifts a quiet microphone to the level that the voice detectors expect."""

from agent.core.audio import FRAME, seconds

TARGET_FLOOR_DB = -55
TARGET_PEAK_DB = -20
FLOOR_RISE_DB = 2 * seconds(FRAME)
PEAK_FALL_DB = 3 * seconds(FRAME)
MAX_GAIN_DB = 60


class AutomaticGain:
    """Raises the noise floor to a set level, as far as the loudest recent sound allows. It never turns down."""

    def __init__(self) -> None:
        self._floor_db = 0.0
        self._peak_db = -120.0

    def feed(self, level_db: float) -> float:
        """The factor for a frame of this level."""
        self._floor_db = min(level_db, self._floor_db + FLOOR_RISE_DB)
        self._peak_db = max(level_db, self._peak_db - PEAK_FALL_DB)
        gain_db = min(TARGET_FLOOR_DB - self._floor_db, TARGET_PEAK_DB - self._peak_db, MAX_GAIN_DB)
        return float(10 ** (max(0, gain_db) / 20))
