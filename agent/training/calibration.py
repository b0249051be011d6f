"""Scores a trained network on the validation recordings, and picks its proposal thresholds."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from agent.core.audio import FRAME, Audio, samples, seconds
from agent.models.features import OVERLAP, log_mel, windows
from agent.training.augment import gain
from agent.training.dataset import Clip, Dataset
from agent.training.network import Network

PROPOSALS_PER_HOUR = 200
THRESHOLD_BOUNDS = (0.01, 0.5)
"""Below the lower one, a proposal comes too early in the word to be confirmed."""
UNCALIBRATED_THRESHOLD = 0.1
"""For a model that was given no talk to count proposals on."""
PEAK_SPACING_FRAMES = samples(1) // FRAME
PADDING = samples(0.3)
HUSH_DB = -65


@dataclass(frozen=True, slots=True)
class Calibration:
    """One label, on the validation recordings."""

    threshold: float
    clips: int
    proposed: int
    best_label: int
    """Clips in which this label scored highest."""


def calibrate(network: Network, dataset: Dataset) -> dict[str, Calibration]:
    """Each threshold is the lowest that keeps to PROPOSALS_PER_HOUR on talk."""
    network.eval()
    labels = len(dataset.labels)
    talk = [_probabilities(network, clip)[:, :labels] for clip in dataset.validation.talk]
    results = {}
    for index, label in enumerate(dataset.labels):
        threshold = _threshold(np.concatenate(talk)[:, index]) if talk else UNCALIBRATED_THRESHOLD
        clips = dataset.validation.words[label]
        scores = np.stack([_probabilities(network, clip)[:, :labels].max(axis=0) for clip in clips])
        proposed, best = scores[:, index] >= threshold, scores.argmax(axis=1) == index
        results[label] = Calibration(threshold, len(clips), int(proposed.sum()), int(best.sum()))
    return results


def _threshold(scores: NDArray[np.float32]) -> float:
    around = sliding_window_view(np.pad(scores, PEAK_SPACING_FRAMES), 2 * PEAK_SPACING_FRAMES + 1)
    peaks = np.sort(scores[scores == around.max(axis=1)])[::-1]
    allowed = int(PROPOSALS_PER_HOUR * seconds(len(scores) * FRAME) / 3600)
    return round(float(np.clip(peaks[min(allowed, len(peaks) - 1)], *THRESHOLD_BOUNDS)), 4)


def _probabilities(network: Network, clip: Clip) -> NDArray[np.float32]:
    padded = np.pad(clip.audio(), (PADDING, PADDING + -(len(clip.pcm) + 2 * PADDING) % FRAME))
    audio: Audio = padded + np.random.default_rng(0).standard_normal(len(padded), np.float32) * gain(HUSH_DB)
    mel = log_mel(windows(np.pad(audio, (OVERLAP, 0))))
    with torch.no_grad():
        return np.asarray(network(torch.from_numpy(mel)[None])[0][0].softmax(dim=1).numpy())
