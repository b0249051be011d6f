"""Says what was wrong with the sound of speech that could not be understood."""

import numpy as np

from agent.core.audio import FRAME, SAMPLE_RATE, Audio

CLIPPED_SHARE = 0.01
NEAR_PEAK = 0.95
QUIET_DB = -55
TELEPHONE_HZ = 4200
MUFFLED_DB = -55
CLEAR_RANGE_DB = 15
"""Clear speech falls this far between syllables. Noise and echo both fill those gaps."""


def clipped_share(speech: Audio) -> float:
    return float(np.mean(np.abs(speech) > NEAR_PEAK * np.abs(speech).max()))


def fault(speech: Audio, clear_range_db: float = CLEAR_RANGE_DB) -> str | None:
    frames = speech[: len(speech) // FRAME * FRAME].reshape(-1, FRAME)
    if not frames.any():
        return None
    if clipped_share(frames) > CLIPPED_SHARE:
        return "clipped"
    # The middle only, as the quiet before and after speech says nothing of its gaps.
    middle = frames[len(frames) // 5 : len(frames) - len(frames) // 5]
    low_db, high_db = np.percentile(10 * np.log10((middle**2).mean(axis=1) + 1e-12), [10, 95])
    if high_db < QUIET_DB:
        return "too_quiet"
    spectrum = (np.abs(np.fft.rfft(frames * np.hanning(FRAME))) ** 2).sum(axis=0)
    if spectrum[TELEPHONE_HZ * FRAME // SAMPLE_RATE :].sum() < spectrum.sum() * 10 ** (MUFFLED_DB / 10):
        return "muffled"
    return "noise_or_echo" if high_db - low_db < clear_range_db else None
