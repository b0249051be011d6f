"""Asks for each word at its end, and for background everywhere else."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from agent.core.audio import FRAME, seconds
from agent.training.scenes import SCENE_FRAMES, Scene

# In seconds from the end of a word. Ends are found by energy, so the best frame may lie anywhere in
# PEAK, and frames around it are left free.
PEAK = (-0.08, 0.16)
HOLD = (0.02, 0.12)
FREE = (-0.22, 0.35)
EARLIEST_SHARE = 0.55
"""Until this much of a word is said, it is background."""
HOLD_WEIGHT = 0.5
BACKGROUND_WEIGHT = 2.0
HARDEST_WEIGHT = 0.15
RIVAL_WEIGHT = 0.5
"""A word is never another one, even in its free frames: "off" must not pass for "on" until its "f" comes."""
HINT_WEIGHT = 14.0
BACKGROUND = -1
"""The last class."""


class Batch(NamedTuple):
    mel: Tensor
    hints: Tensor
    allowed: Tensor
    """For each frame of each scene, the word that it is free to be, or BACKGROUND."""
    far_from_words: Tensor
    words: Tensor
    """For each word that ends in time, its scene and its class."""
    moments: Tensor
    """For each such word, masks over the frames: PEAK, HOLD, and all that it takes up."""

    @classmethod
    def of(cls, scenes: Sequence[Scene]) -> Self:
        allowed = np.full((len(scenes), SCENE_FRAMES), BACKGROUND)
        far_from_words = np.ones(allowed.shape, bool)
        words, moments = [], []
        frames = np.arange(SCENE_FRAMES)
        for row, scene in enumerate(scenes):
            for word in scene.words:
                since_end = (frames - word.end) * seconds(FRAME)
                late_enough = frames > word.start + EARLIEST_SHARE * (word.end - word.start)
                allowed[row, _within(since_end, FREE) & late_enough] = word.index
                far_from_words[row] &= (frames < word.start) | (since_end > 2 * FREE[1])
                if since_end[-1] >= HOLD[1]:
                    words.append((row, word.index))
                    whole = (frames >= word.start) & (since_end <= FREE[1])
                    moments.append((_within(since_end, PEAK) & late_enough, _within(since_end, HOLD), whole))
        arrays = (
            np.stack([scene.mel for scene in scenes]),
            np.stack([scene.hints for scene in scenes]),
            allowed,
            far_from_words,
            np.array(words, int).reshape(-1, 2),
            np.array(moments, bool).reshape(-1, 3, SCENE_FRAMES),
        )
        return cls(*map(torch.from_numpy, arrays))


def scene_loss(logits: Tensor, batch: Batch) -> Tensor:
    surprise = -logits.log_softmax(dim=2)
    false_alarm, is_background = surprise[:, :, BACKGROUND], batch.allowed == BACKGROUND
    hardest = (false_alarm * batch.far_from_words).amax(dim=1)
    loss = BACKGROUND_WEIGHT * _mean(false_alarm, is_background) + HARDEST_WEIGHT * hardest.mean()
    if not len(batch.words):
        return loss
    (rows, classes), (peaks, holds, wholes) = batch.words.unbind(1), batch.moments.unbind(1)
    miss = surprise[rows, :, classes]
    best = miss.masked_fill(~peaks, torch.inf).amin(dim=1)
    own = surprise.gather(2, batch.allowed[:, :, None] % surprise.shape[2])[:, :, 0]
    stray = torch.where(is_background, false_alarm, -torch.logaddexp(-own, -false_alarm))
    rival = (stray[rows] * wholes).amax(dim=1)
    return loss + best.mean() + HOLD_WEIGHT * _mean(miss, holds) + RIVAL_WEIGHT * rival.mean()


def hint_loss(guesses: Tensor, batch: Batch) -> Tensor:
    return HINT_WEIGHT * _mean(1 - torch.cosine_similarity(guesses, batch.hints, dim=2), batch.hints.any(dim=2))


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def _within(times: NDArray[np.float64], bounds: tuple[float, float]) -> NDArray[np.bool_]:
    return (times >= bounds[0]) & (times <= bounds[1])
