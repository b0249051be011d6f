"""What Whisper's encoder hears in clean recordings, for a new network to imitate.

A few hundred takes of a word teach little about voices. Whisper's view of every frame of speech teaches the sounds
themselves, whoever makes them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from agent.core.audio import ENCODER_HOP, samples
from agent.models.whisper import Padding, Whisper
from agent.training.clips import HINT_WIDTH, Hints, Recording

STRETCH = samples(8)
SAMPLED_STRETCHES = 400
WHITENING = 0.25
"""Evens out the directions' variances, but only half way: the weakest are mostly noise."""


def with_hints(recordings: Sequence[Recording], whisper: Whisper) -> list[Recording]:
    """They are heard end to end, so that a frame's place in Whisper's window says nothing of its sound."""
    whole_hops = [np.pad(one.audio, (0, -len(one.audio) % ENCODER_HOP)) for one in recordings]
    stream = np.concatenate([audio / (np.abs(audio).max() or 1) for audio in whole_hops])
    stretches = np.pad(stream, (0, -len(stream) % STRETCH)).reshape(-1, STRETCH)
    heard = np.stack(
        [
            whisper.encode(stretch, Padding.NONE)[: STRETCH // ENCODER_HOP].astype(np.float16)
            for stretch in tqdm(stretches, "Listening with Whisper", mininterval=1)
        ]
    )
    by_place = heard.mean(axis=0, dtype=np.float32)
    sample = heard[:: 1 + len(heard) // SAMPLED_STRETCHES] - by_place
    variances, directions = np.linalg.eigh(np.cov(sample.reshape(-1, sample.shape[2]), rowvar=False))
    projection = (directions[:, -HINT_WIDTH:] / variances[-HINT_WIDTH:] ** WHITENING).astype(np.float32)
    frames = np.concatenate([((one - by_place) @ projection).astype(np.float16) for one in heard])
    starts = np.cumsum([0, *map(len, whole_hops)])
    return [replace(one, hints=Hints(frames, int(start))) for one, start in zip(recordings, starts, strict=False)]
