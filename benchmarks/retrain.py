"""Retrains the shipped keyword model from the "tune" part: python -m benchmarks.retrain"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from agent.core.audio import Audio, samples
from agent.models.keywords import SHIPPED_MODEL
from agent.models.store import model_folder
from agent.models.whisper import Whisper
from agent.training import augment
from agent.training.clips import Recording
from agent.training.recipe import Recipe
from agent.training.teacher import with_hints
from agent.training.trainer import train
from benchmarks import corpus, rhymes
from benchmarks.cnn import TALK_SETS, TEN_WORDS, WAKE_PHRASES

AUXILIARY = ("bed", "cat", "happy")
CROWD_SIZES = (3, 4, 5, 6, 7, 8, 10, 12, 15, 20) * 2
CROWD_LENGTH = samples(30)
CROWD_HEADROOM = 40
RECIPE = Recipe(9_000, start=None, auxiliary=AUXILIARY, stops_early=False, synthetic_negatives=False, batch_scenes=32)


def recordings(unheard: Sequence[str] = ()) -> Iterator[Recording]:
    """No clip holds a word of `unheard`. Audiobook clips with no text cannot be checked for them, and are left out."""
    order = (*WAKE_PHRASES, *TEN_WORDS, *AUXILIARY)
    words = [clip for name in ("wake", "keywords") for clip in corpus.clips(name, "tune")]
    sets = [name for name in TALK_SETS if not (unheard and name == "read_en_untranscribed")]
    talk = [clip for name in sets for clip in corpus.clips(name, "tune")]
    banned = " ".join(unheard).split()
    words, talk = ([c for c in clips if not any(word in c.text.lower() for word in banned)] for clips in (words, talk))
    labelled = [(label, clip) for label in order for clip in words if clip.text == label]
    negatives = [(None, clip) for clip in words + talk if clip.text not in order]
    for label, clip in tqdm([*labelled, *negatives], "Reading", unit="file", mininterval=1):
        yield Recording(str(clip.path.relative_to(corpus.root())), clip.audio(), label, clip.row["speaker"])


def surroundings() -> tuple[list[Audio], list[Audio]]:
    """Noises and rooms. Of ESC-10, only the CC0 clips. MODEL_CARD.md credits the rest."""
    rows = {clip.row["path"]: clip.row for clip in corpus.every_clip("noise")}
    noises = [
        audio
        for path, audio in corpus.noises("tune").items()
        if rows[path]["licence"] == "CC0" or not rows[path]["source"].startswith("esc10")
    ]
    return noises + crowds(), [clip.audio() for clip in corpus.clips("rir", "tune")]


def crowds() -> list[Audio]:
    """The babble of a cafe, of which the recordings hold only seconds."""
    rng = np.random.default_rng(0)
    talk = np.concatenate([clip.audio() for clip in corpus.clips("read_en_untranscribed", "tune")])

    def voice() -> Audio:
        stretch = augment.stretch_of(talk, CROWD_LENGTH, rng)
        return augment.add_echo(stretch / stretch.std(), (), rng)

    return [sum(voice() for _ in range(voices)) / CROWD_HEADROOM for voices in CROWD_SIZES]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=SHIPPED_MODEL)
    parser.add_argument("--steps", type=int, default=RECIPE.steps)
    args = parser.parse_args()
    taught = with_hints([*recordings(), *rhymes.recordings(WAKE_PHRASES)], Whisper(model_folder("base")))
    train(taught, args.out, replace(RECIPE, steps=args.steps), *surroundings())


if __name__ == "__main__":
    main()
