"""From recordings to a keyword model file."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from agent.core.audio import Audio
from agent.models.keywords import KeywordModel
from agent.training import calibration
from agent.training.checkpoint import Checkpoint
from agent.training.clips import Recording
from agent.training.datasets import warn
from agent.training.export import export
from agent.training.fitting import Fitting
from agent.training.material import Material, prepare
from agent.training.network import Network, Spotter
from agent.training.pretrained import Extension
from agent.training.recipe import Recipe
from agent.training.scenes import Surroundings
from agent.training.shelf import shelf_in
from agent.training.tables import table


def train(
    recordings: Iterable[Recording],
    out: Path,
    recipe: Recipe,
    noises: Iterable[Audio] = (),
    rooms: Iterable[Audio] = (),
) -> None:
    """Writes the model to `out`, and prints its validation scores."""
    # The network is too small to gain from more, and on a busy machine threads wait for each other.
    torch.set_num_threads(1)
    torch.manual_seed(recipe.seed)
    with shelf_in(out.parent) as shelf:
        material = prepare(recordings, recipe.auxiliary, shelf, recipe.synthetic_negatives)
        sounds = ([shelf.put(audio) for audio in group if audio.any()] for group in (noises, rooms))
        surroundings = Surroundings(*sounds)
        warn(f"Learning {', '.join(material.labels)}.")
        network = _network(material, recipe.start)
        fitting = Fitting(network, material, surroundings, recipe)
        checkpoint = Checkpoint(out.with_name(f"{out.name}.checkpoint"), _identity(recipe, material, shelf.checksum))
        fitting.run(checkpoint)
        thresholds = calibration.thresholds(network, material)
        if recipe.start:
            thresholds |= KeywordModel(recipe.start).thresholds
        export(network, thresholds, out)
        checkpoint.path.unlink(missing_ok=True)
    _report(fitting.held_back_peaks, thresholds)


def _network(material: Material, start: Path | None) -> Spotter:
    classes = len(material.labels) + len(material.auxiliary) + 1
    if start:
        return Extension(start, material.labels, classes)
    return Network(material.labels, classes, imitates=any(clip.hints for clip in material.training.talk))


def _identity(recipe: Recipe, material: Material, audio_checksum: int) -> str:
    sides = (material.training, material.validation)
    words = [{label: [clip.speaker for clip in clips] for label, clips in side.words.items()} for side in sides]
    start = recipe.start.read_bytes() if recipe.start else b""
    return hashlib.sha256(ascii((recipe, words, audio_checksum)).encode() + start).hexdigest()


def _report(held_back_peaks: dict[str, list[list[float]]], thresholds: dict[str, float]) -> None:
    rows = []
    for label, clips in held_back_peaks.items():
        peaks, column = np.array(clips), list(thresholds).index(label)
        proposed, highest = (peaks[:, column] >= thresholds[label]).sum(), (peaks.argmax(axis=1) == column).sum()
        rows.append([label, f"{thresholds[label]:.3f}", len(clips), proposed, highest])
    print(table(["label", "threshold", "held-back clips", "proposed", "scored highest"], rows))
