"""Retrains the shipped keyword model from the "tune" part: python -m benchmarks.retrain"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from agent.models.keywords import SHIPPED_MODEL
from agent.training.dataset import Recording
from agent.training.scenes import Surroundings
from agent.training.trainer import train
from benchmarks import corpus
from benchmarks.cnn import TALK_SETS, TEN_WORDS, WAKE_PHRASES

AUXILIARY = ("bed", "cat", "happy")
STEPS = 15_000
SEED = 0


def recordings() -> Iterator[Recording]:
    order = (*WAKE_PHRASES, *TEN_WORDS, *AUXILIARY)
    words = [clip for name in ("wake", "keywords") for clip in corpus.clips(name, "tune")]
    talk = [clip for name in TALK_SETS for clip in corpus.clips(name, "tune")]
    labelled = [(label, clip) for label in order for clip in words if clip.text == label]
    negatives = [(None, clip) for clip in words + talk if clip.text not in order]
    for label, clip in tqdm([*labelled, *negatives], "Reading", unit="file", mininterval=1):
        yield Recording(str(clip.path.relative_to(corpus.root())), clip.audio(), label, clip.row["speaker"])


def surroundings() -> Surroundings:
    """Of ESC-10, only the CC0 clips. MODEL_CARD.md credits the rest."""
    rows = {clip.row["path"]: clip.row for clip in corpus.every_clip("noise")}
    noises = [
        audio
        for path, audio in corpus.noises("tune").items()
        if rows[path]["licence"] == "CC0" or not rows[path]["source"].startswith("esc10")
    ]
    return Surroundings(noises, [clip.audio() for clip in corpus.clips("rir", "tune")])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=SHIPPED_MODEL)
    parser.add_argument("--steps", type=int, default=STEPS)
    args = parser.parse_args()
    train(recordings(), surroundings(), args.out, steps=args.steps, seed=SEED, auxiliary=AUXILIARY)


if __name__ == "__main__":
    main()
