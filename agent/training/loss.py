"""Asks for each word at its end, and for background everywhere else."""

from collections.abc import Sequence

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
HINT_WEIGHT = 4.0


def scene_loss(logits: Tensor, scenes: Sequence[Scene]) -> Tensor:
    """The last class is background."""
    surprise = -logits.log_softmax(dim=2)
    background = np.ones((len(scenes), SCENE_FRAMES), bool)
    far_from_words = background.copy()
    rows, classes, peaks, holds = [], [], [], []
    frames = np.arange(SCENE_FRAMES)
    for row, scene in enumerate(scenes):
        for word in scene.words:
            since_end = (frames - word.end) * seconds(FRAME)
            late_enough = frames > word.start + EARLIEST_SHARE * (word.end - word.start)
            background[row] &= ~(_within(since_end, FREE) & late_enough)
            far_from_words[row] &= (frames < word.start) | (since_end > 2 * FREE[1])
            if since_end[-1] >= HOLD[1]:
                rows.append(row)
                classes.append(word.index)
                peaks.append(_within(since_end, PEAK) & late_enough)
                holds.append(_within(since_end, HOLD))
    false_alarm = surprise[:, :, -1]
    hardest = (false_alarm * torch.from_numpy(far_from_words)).amax(dim=1)
    loss = BACKGROUND_WEIGHT * false_alarm[torch.from_numpy(background)].mean() + HARDEST_WEIGHT * hardest.mean()
    if rows:
        miss = surprise[rows, :, classes]
        best = miss.masked_fill(~torch.from_numpy(np.stack(peaks)), torch.inf).amin(dim=1)
        loss = loss + best.mean() + HOLD_WEIGHT * miss[torch.from_numpy(np.stack(holds))].mean()
    return loss


def hint_loss(guesses: Tensor, scenes: Sequence[Scene]) -> Tensor:
    hints = torch.from_numpy(np.stack([scene.hints for scene in scenes]))
    given = hints.any(dim=2)
    unlikeness = 1 - torch.cosine_similarity(guesses[given], hints[given])
    return HINT_WEIGHT * unlikeness.sum() / given.sum().clamp(min=1)


def _within(times: NDArray[np.float64], bounds: tuple[float, float]) -> NDArray[np.bool_]:
    return (times >= bounds[0]) & (times <= bounds[1])
