"""Says what was wrong with the sound of speech that could not be understood."""

import numpy as np

from agent.core.audio import FRAME, SAMPLE_RATE, Audio

CLIPPED_SHARE = 0.01
BADLY_CLIPPED_SHARE = 0.12
NEAR_PEAK = 0.95
QUIET_DB = -55
TELEPHONE_HZ = 4200
MUFFLED_DB = -55
CLEAR_RANGE_DB = 15
"""Clear speech falls this far between syllables. Noise and echo both fill those gaps."""
FALL_FRAMES = 3
HALL_FALL_DB = 8.5
"""In a hall no sound dies away faster, though it has room to: noise gives a range of under HALL_RANGE_DB."""
HALL_RANGE_DB = 32


def fault(speech: Audio, clear_range_db: float = CLEAR_RANGE_DB) -> str | None:
    frames = _frames(speech)
    if not frames.any():
        return None
    if _clipped_share(frames) > CLIPPED_SHARE:
        return "clipped"
    # The middle only, as the quiet before and after speech says nothing of its gaps.
    middle = frames[len(frames) // 5 : len(frames) - len(frames) // 5]
    low_db, high_db = np.percentile(_levels_db(middle), [10, 95])
    if high_db < QUIET_DB:
        return "too_quiet"
    spectrum = (np.abs(np.fft.rfft(frames * np.hanning(FRAME))) ** 2).sum(axis=0)
    if spectrum[TELEPHONE_HZ * FRAME // SAMPLE_RATE :].sum() < spectrum.sum() * 10 ** (MUFFLED_DB / 10):
        return "muffled"
    return "noise_or_echo" if high_db - low_db < clear_range_db else None


def grave_fault(speech: Audio) -> str | None:
    """One through which Whisper writes wrong words, and is fairly sure of them."""
    frames = _frames(speech)
    if len(frames) <= FALL_FRAMES:
        return None
    if _clipped_share(frames) > BADLY_CLIPPED_SHARE:
        return "clipped"
    levels = _levels_db(frames)
    fastest_fall = np.percentile(levels[:-FALL_FRAMES] - levels[FALL_FRAMES:], 95)
    return "noise_or_echo" if fastest_fall < HALL_FALL_DB and np.ptp(levels) > HALL_RANGE_DB else None


def _frames(speech: Audio) -> Audio:
    return speech[: len(speech) // FRAME * FRAME].reshape(-1, FRAME)


def _levels_db(frames: Audio) -> Audio:
    return np.asarray(10 * np.log10((frames**2).mean(axis=1) + 1e-12))


def _clipped_share(frames: Audio) -> float:
    return float(np.mean(np.abs(frames) > NEAR_PEAK * np.abs(frames).max()))
