"""The training loop."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from agent.training.calibration import peaks_of_words
from agent.training.checkpoint import Checkpoint
from agent.training.clips import Speech
from agent.training.datasets import warn
from agent.training.dice import Dice
from agent.training.loss import Batch, hint_loss, scene_loss
from agent.training.material import Material
from agent.training.mining import mine
from agent.training.network import Spotter
from agent.training.optimiser import Optimiser
from agent.training.pieces import Pieces
from agent.training.recipe import Recipe
from agent.training.scenes import Composer, Surroundings
from agent.training.schedule import Schedule

PATIENCE_SHARE = 0.25
VALIDATION_SCENES = 120
CHECK_EVERY = 50
MINE_EVERY = 3000


class Fitting:
    def __init__(self, network: Spotter, material: Material, surroundings: Surroundings, recipe: Recipe) -> None:
        self._network = network
        self._material = material
        self._surroundings = surroundings
        self._recipe = recipe
        self._schedule = Schedule.of(recipe.steps, recipe.steps * PATIENCE_SHARE if recipe.stops_early else math.inf)
        self._optimiser = Optimiser(network, network.kernel_rate)
        self._dice = Dice(np.random.default_rng(recipe.seed), recipe.augmentations)
        # All are made first, as each draws its noises: a resumed run must find the same ones.
        last = material.for_last_steps()
        self._composer, self._last_composer, validation = map(
            self._composer_of, (material.training, last, material.validation)
        )
        self._validation = [self._batch(validation) for _ in range(VALIDATION_SCENES // recipe.batch_scenes)]
        self._lures = self._last_composer.pieces.lures = self._composer.pieces.lures
        self._learns_held_back = last != material.training
        self.held_back_peaks: dict[str, list[list[float]]] = {}
        """For each held-back clip of each label, the peak of every label, from before the clip was trained on."""

    def run(self, checkpoint: Checkpoint) -> None:
        if state := checkpoint.load():
            self._restore(state)
            warn(f"Resuming from step {self._schedule.step}.")
        schedule = self._schedule
        with tqdm(None, "Training", schedule.end, initial=schedule.step, unit="step", mininterval=1) as progress:
            while schedule.step < schedule.end:
                self._step()
                if schedule.step % CHECK_EVERY == 0:
                    loss = self._validation_loss()
                    schedule.note(loss)
                    checkpoint.save(self._state())
                    progress.total = schedule.end
                    progress.set_postfix_str(f"validation loss {loss:.3f}", refresh=False)
                progress.update()
        if schedule.end < schedule.steps:
            warn(f"Stopped early, as the held-back speakers had ceased to gain by step {schedule.last_from}.")
        self.held_back_peaks = self.held_back_peaks or peaks_of_words(self._network, self._material)

    def _batch(self, composer: Composer) -> Batch:
        return Batch.of([composer.scene() for _ in range(self._recipe.batch_scenes)])

    def _step(self) -> None:
        schedule = self._schedule
        if schedule.step == schedule.last_from and self._learns_held_back:
            self.held_back_peaks = peaks_of_words(self._network, self._material)
        composer = self._composer if schedule.step < schedule.last_from else self._last_composer
        phrases = [self._material.labels[index] for index in composer.pieces.phrases]
        if phrases and schedule.step and schedule.step % MINE_EVERY == 0:
            self._lures += mine(self._network, self._material.training.talk, phrases)
        # So that a resumed run composes the same scenes.
        self._dice.reseed(self._recipe.seed, schedule.step + 1)
        self._network.train()
        torch.autograd.backward(self._loss(self._batch(composer)))
        self._optimiser.step(schedule.pace)
        schedule.step += 1

    def _validation_loss(self) -> float:
        self._network.eval()
        with torch.no_grad():
            return float(np.mean([self._loss(batch).item() for batch in self._validation]))

    def _loss(self, batch: Batch) -> torch.Tensor:
        logits, guesses = self._network(batch.mel)
        return scene_loss(logits, batch) + (0 if guesses is None else hint_loss(guesses, batch))

    def _composer_of(self, speech: Speech) -> Composer:
        pieces = Pieces(speech, self._material.labels, self._material.auxiliary, self._dice)
        return Composer(pieces, self._surroundings, self._dice)

    def _state(self) -> dict[str, Any]:
        return {
            "network": self._network.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "schedule": asdict(self._schedule),
            "dropout": torch.get_rng_state(),
            "peaks": self.held_back_peaks,
            "lures": self._lures,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])
        self._schedule = Schedule(**state["schedule"])
        torch.set_rng_state(state["dropout"])
        self.held_back_peaks = state["peaks"]
        self._lures[:] = state["lures"]
