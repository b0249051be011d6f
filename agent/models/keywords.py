"""Runs the keyword CNN on a stream. The weights load once; each stream carries its own state."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import NDArray

from agent.core.audio import FRAME, Audio, Samples
from agent.errors import UsageError
from agent.models import features
from agent.models.runtime import load_session

SHIPPED_MODEL = Path(__file__).parent / "weights" / "keywords.onnx"
METADATA_KEY = "harken"
FORMAT_VERSION = 1
OTHER_SPEEDS = (0.89, 0.93, 1.07, 1.13)


def metadata(thresholds: dict[str, float]) -> dict[str, str]:
    """What a model file says of itself. `thresholds` is in the order of the model's outputs."""
    description = {
        "format": FORMAT_VERSION,
        "labels": list(thresholds),
        "thresholds": thresholds,
        "features": features.SETTINGS,
    }
    return {METADATA_KEY: json.dumps(description, ensure_ascii=False)}


class KeywordModel:
    """The graph takes features and each layer's past, and gives probabilities and the new pasts."""

    labels: tuple[str, ...]
    thresholds: dict[str, float]
    """Low on purpose: reaching one only proposes the word, for Whisper to confirm."""

    def __init__(self, path: Path | None = None) -> None:
        path = path or SHIPPED_MODEL
        if not path.is_file():
            raise UsageError(f"There is no keyword model at {path}. Check keywords.model.")
        try:
            self._session = load_session(path)
            self._inputs = [tensor.name for tensor in self._session.get_inputs()]
            self._read_description(path)
            # A broken graph should fail at start-up, not at the first word.
            trial = self.stream().feed(np.zeros(FRAME, np.float32))
        except UsageError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise _damaged(path) from error
        if trial.shape != (1, len(self.labels)) or not np.isfinite(trial).all():
            raise _damaged(path)

    def _read_description(self, path: Path) -> None:
        stored = self._session.get_modelmeta().custom_metadata_map
        if METADATA_KEY not in stored:
            raise UsageError(f"{path} is not a Harken keyword model. Make one with harken train.")
        description = json.loads(stored[METADATA_KEY])
        if description["format"] > FORMAT_VERSION:
            raise UsageError(
                f"{path} has the newer format {description['format']}, and this Harken reads "
                f"{FORMAT_VERSION}. Upgrade Harken, or train the model again with this version."
            )
        if description["features"] != features.SETTINGS:
            raise UsageError(f"{path} was trained on other audio features. Train it again with harken train.")
        self.labels = tuple(description["labels"])
        self.thresholds = {label: float(description["thresholds"][label]) for label in self.labels}

    def stream(self) -> "KeywordStream":
        pasts = [np.zeros(tensor.shape, np.float32) for tensor in self._session.get_inputs()[1:]]
        return KeywordStream(self, pasts)

    def at_other_speeds(self, audio: Audio, last: Samples) -> Iterator[NDArray[np.float32]]:
        """The probabilities for the last part of the audio, as if other voices had said it."""
        for speed in OTHER_SPEEDS:
            changed = soxr.resample(audio, speed, 1)
            yield self.stream().feed(changed[len(changed) % FRAME :])[-round(last / speed / FRAME) :]

    def run(self, inputs: list[NDArray[np.float32]]) -> list[NDArray[np.float32]]:
        return list(self._session.run(None, dict(zip(self._inputs, inputs, strict=True))))


class KeywordStream:
    def __init__(self, model: KeywordModel, pasts: list[NDArray[np.float32]]) -> None:
        self._model = model
        self._pasts = pasts
        self._overlap: Audio = np.zeros(features.OVERLAP, np.float32)

    def feed(self, audio: Audio) -> NDArray[np.float32]:
        """Takes whole frames. Gives (frames, labels): the probability that the word has just ended."""
        if len(audio) % FRAME:
            raise ValueError(f"{len(audio)} samples are not whole frames of {FRAME}.")
        if not len(audio):
            return np.zeros((0, len(self._model.labels)), np.float32)
        audio = np.concatenate([self._overlap, audio])
        self._overlap = audio[-features.OVERLAP :].copy()
        mel = features.log_mel(features.windows(audio))
        probabilities, *self._pasts = self._model.run([mel[None], *self._pasts])
        return probabilities


def _damaged(path: Path) -> UsageError:
    return UsageError(f"Cannot load {path}: it is damaged, or not an ONNX model. Copy or train it again.")
