"""From recordings to a keyword model file."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from agent.training.calibration import Calibration, calibrate
from agent.training.dataset import Dataset, Recording, prepare
from agent.training.export import export
from agent.training.loss import scene_loss
from agent.training.network import Network
from agent.training.optimiser import Optimiser
from agent.training.scenes import Composer, Surroundings

BATCH_SCENES = 12
LOSS_SMOOTHING = 0.02


def train(
    recordings: Iterable[Recording],
    surroundings: Surroundings,
    out: Path,
    *,
    steps: int,
    seed: int,
    auxiliary: Sequence[str] = (),
) -> None:
    """Writes the model to `out`, and prints its validation scores."""
    dataset = prepare(recordings, auxiliary, warn)
    network = fit(dataset, surroundings, steps, seed)
    results = calibrate(network, dataset)
    export(network, {label: result.threshold for label, result in results.items()}, out)
    _report(results)


def warn(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def fit(dataset: Dataset, surroundings: Surroundings, steps: int, seed: int) -> Network:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    composer = Composer(dataset.training, dataset.labels, dataset.auxiliary, surroundings, rng)
    network = Network(len(dataset.labels) + len(dataset.auxiliary) + 1)
    optimiser = Optimiser(network)
    recent_loss = 0.0
    progress = tqdm(range(steps), "Training", unit="step", mininterval=1)
    for step in progress:
        scenes = [composer.scene() for _ in range(BATCH_SCENES)]
        logits, _ = network(torch.from_numpy(np.stack([scene.mel for scene in scenes])))
        loss = scene_loss(logits, scenes)
        torch.autograd.backward(loss)
        optimiser.step((step + 0.5) / steps)
        recent_loss += (loss.item() - recent_loss) * max(LOSS_SMOOTHING, 1 / (step + 1))
        progress.set_postfix(loss=f"{recent_loss:.3f}", refresh=False)
    return network


def _report(results: dict[str, Calibration]) -> None:
    width = max(map(len, ["label", *results]))
    print(f"{'label':{width}}  threshold  validation clips  proposed  scored highest")
    for label, result in results.items():
        counts = f"{result.clips:16}  {result.proposed:8}  {result.best_label:14}"
        print(f"{label:{width}}  {result.threshold:9.3f}  {counts}")
