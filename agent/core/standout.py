"""Finds a word in noise by its loudness. In a crowd, the voice detector takes everything for speech, or nothing."""

from collections.abc import Sequence

from agent.core.audio import FRAME, Samples
from agent.core.endpointing import ABOVE_NOISE_DB
from agent.core.tape import Tape

LONGEST_WORD = 28 * FRAME
"""With the pause after it."""
QUIET_AFTER = 6 * FRAME
AS_LOUD_DB = 8
SOFT_ONSET = 3 * FRAME


def noise_db(levels: Sequence[float]) -> float:
    return sorted(levels)[len(levels) // 4]


def standout(tape: Tape, quiet_before: Samples) -> tuple[Samples, Samples] | None:
    """The word that has just ended, if nothing around it was nearly as loud, or rose out of the noise."""
    levels = [sound.level_db for sound in tape.sounds(tape.now - LONGEST_WORD - quiet_before, tape.now)]
    loud_db = min(max(levels) - AS_LOUD_DB, noise_db(levels) + ABOVE_NOISE_DB)
    loud = [tape.now - back * FRAME for back, level in enumerate(reversed(levels)) if level >= loud_db]
    start, end = loud[-1] - FRAME, loud[0]
    return (start - SOFT_ONSET, end) if tape.now - LONGEST_WORD <= start and end <= tape.now - QUIET_AFTER else None
