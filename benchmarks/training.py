"""New words from 20 recordings, eight words from scratch, and memory: python -m benchmarks.training"""

import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from agent.cli.train import STEPS, STEPS_FROM_SCRATCH
from agent.config import Config
from agent.core.audio import FRAME, Audio, samples, to_pcm
from agent.io.files import read_file
from agent.models.keywords import KeywordModel
from agent.training.clips import Recording
from agent.training.datasets import Example
from agent.training.dice import ALL_AUGMENTATIONS, Augmentation
from agent.training.evaluation.published import Published
from agent.training.evaluation.scores import CURVE, Scores
from agent.training.recipe import Recipe
from agent.training.trainer import train
from benchmarks import corpus, harness, retrain
from benchmarks.cnn import TALK_SETS, Bench
from benchmarks.datasets import METER
from benchmarks.scoring import header, row
from tests import rigs

MODELS = Path(tempfile.gettempdir()) / "harken-training-benchmark"
"""Trained models are kept here, and used again. Delete it to train afresh."""
UNHEARD = ("computer", "smart mirror", "happy")
STARTER_STEPS = 4_000
STARTER_SCENES = 12
RECORDINGS = 20
MOST_TEST_CLIPS = 100
TAKES_OF_OTHER_WORDS = 5
EIGHT_WORDS = ("yes", "no", "up", "down", "left", "right", "stop", "go")
SHORT_STEPS = 200
CONDITIONS = ("clean", "noise at 10 dB", "room echo")
MINUTES = (130, 1300)
FEWEST_MINUTES = 20
WORDS_A_MINUTE = 2
TALK_SECONDS = 20


def model(name: str, recipe: Recipe, args: Namespace, recordings, surroundings=tuple) -> Path:
    steps = max(1, round(recipe.steps * args.scale))
    path = MODELS / f"{name}-{steps}.onnx"
    if not path.exists():
        MODELS.mkdir(exist_ok=True)
        started = time.process_time()
        with redirect_stdout(sys.stderr):
            train(recordings, path, replace(recipe, steps=steps), *surroundings())
        path.with_suffix(".seconds").write_text(f"{time.process_time() - started:.0f}")
    return path


def cpu_seconds(path: Path) -> str:
    return f"{path.with_suffix('.seconds').read_text()} s"


@cache
def audio_of(path: Path) -> Audio:
    return read_file(path)


def recordings_of(clips: Sequence[corpus.Clip]):
    return (Recording(clip.row["path"], audio_of(clip.path), clip.text, clip.row["speaker"]) for clip in clips)


@cache
def takes(word: str, part: corpus.Part) -> list[corpus.Clip]:
    return [clip for name in ("wake", "keywords") for clip in corpus.clips(name, part) if clip.text == word]


def scaled(clips: list, args: Namespace) -> list:
    return clips[: max(1, round(len(clips) * args.scale))]


def new_words(args: Namespace) -> None:
    """The start is the shipped model's recipe, shorter, and without any recording that holds one of the words."""
    auxiliary = tuple(word for word in retrain.AUXILIARY if word not in UNHEARD)
    recipe = replace(retrain.RECIPE, steps=STARTER_STEPS, batch_scenes=STARTER_SCENES, auxiliary=auxiliary)
    start = model("starter", recipe, args, retrain.recordings(UNHEARD), retrain.surroundings)
    paths = {
        word: model(word, Recipe(STEPS, start=start), args, recordings_of(takes(word, "tune")[:RECORDINGS]))
        for word in UNHEARD
    }
    talk = [clip for name in TALK_SETS for clip in scaled(corpus.clips(name, "test"), args)]
    vocabulary = {clip.text for clip in corpus.clips("keywords", "test")}
    header(
        "Word", "Training, CPU", "Clips", "Published", "False, in talk", "False, in other words",
        "CNN proposes", "Proposals an hour", "CNN alone, under 1 an hour",
    )  # fmt: skip
    for index, (word, path) in enumerate(paths.items()):
        others = [clip for other in sorted(vocabulary - {word}) for clip in takes(other, "test")[:TAKES_OF_OTHER_WORDS]]
        calls = takes(word, "test")[:MOST_TEST_CLIPS]
        _report_new_word(word, path, scaled(calls, args), scaled(others, args), talk[index :: len(paths)])


def _report_new_word(word: str, path: Path, calls: list, others: list, talk: list) -> None:
    config = Config.model_validate({"speech": {"languages": ["en"]}, "intents": {"builtin": False}})
    scores, published = Scores.of(KeywordModel(path)), Published(config, path, [word])
    for clip in calls + talk:
        example = Example(clip.row["path"], clip.path, word if clip in calls else None, text=clip.text)
        audio = clip.audio()
        scores.add(example, [audio])
        published.add(example, [audio])
    tally, in_talk = scores.tallies[word], published.false_hits[word]
    for clip in others:
        published.add(Example(clip.row["path"], clip.path, clip.text), [audio_of(clip.path)])
    quiet = np.flatnonzero(tally.false_hits[:-1] < tally.other_hours)
    row(
        word,
        cpu_seconds(path),
        tally.clips,
        f"{published.caught[word] / tally.clips:.1%}",
        f"{in_talk} in {tally.other_hours:.2f} h",
        f"{published.false_hits[word] - in_talk} of {len(others)}",
        f"{tally.caught[-1] / tally.clips:.1%}",
        f"{tally.false_hits[-1] / tally.other_hours:.0f}",
        f"{tally.caught[quiet[0]] / tally.clips:.1%} at {CURVE[quiet[0]]}" if len(quiet) else f"not by {CURVE[-1]}",
    )


def _eight_words(runs: dict[str, Recipe], args: Namespace) -> None:
    known, unseen = ([clip for word in EIGHT_WORDS for clip in takes(word, part)] for part in ("tune", "test"))
    bench = Bench(KeywordModel())
    conditions = bench.conditions()
    heard = [[conditions[name][0](audio_of(clip.path)) for clip in unseen] for name in CONDITIONS]
    header(f"{len(unseen)} clips of unseen speakers", *CONDITIONS, "Training, CPU")
    for name, recipe in runs.items():
        path = model(name, recipe, args, recordings_of(known))
        cells = []
        for condition in heard:
            scores = Scores.of(KeywordModel(path))
            for clip, audio in zip(unseen, condition, strict=True):
                whole_frames = audio[: len(audio) // FRAME * FRAME].astype(np.float32)
                scores.add(Example(clip.row["path"], clip.path, clip.text), [whole_frames])
            cells.append(f"{scores.right / scores.clips:.1%}")
        row(name, *cells, cpu_seconds(path))


def from_scratch(args: Namespace) -> None:
    recipe = Recipe(STEPS_FROM_SCRATCH, start=None)
    _eight_words({"eight words": recipe, "not augmented": replace(recipe, augmentations=Augmentation(0))}, args)


def augmentations(args: Namespace) -> None:
    """Each alone, in short runs of one length."""
    choices = {"none": Augmentation(0), **{one.name.lower(): one for one in Augmentation}, "all": ALL_AUGMENTATIONS}
    short = Recipe(SHORT_STEPS, start=None, stops_early=False)
    _eight_words({name: replace(short, augmentations=chosen) for name, chosen in choices.items()}, args)


def memory(args: Namespace) -> None:
    """Words in 3% of the audio and talk in the rest, as one manifest whose rows repeat. A few steps show the peak."""
    words = [takes(word, "tune")[0] for word in EIGHT_WORDS]
    talk = np.concatenate([clip.audio() for clip in corpus.clips("read_en", "tune")[:10]])[: samples(TALK_SECONDS)]
    header("Minutes of audio", "Peak memory", "CPU")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rigs.write_wav(folder / "talk.wav", to_pcm(talk))
        for minutes in (max(FEWEST_MINUTES, minutes * args.scale) for minutes in MINUTES):
            said = list(islice(cycle(words), round(minutes * WORDS_A_MINUTE)))
            rows = [f"{clip.path}\t{clip.text}" for clip in said]
            rows += ["talk.wav\t"] * round((minutes * 60 - len(said)) / TALK_SECONDS)
            lines = ["path\tlabel\tspeaker", *(f"{cells}\t{speaker}" for speaker, cells in enumerate(rows))]
            (folder / "manifest.tsv").write_text("\n".join(lines))
            command = [rigs.HARKEN, "train", folder, "--from-scratch", "--steps", "20", "--out", folder / "m.onnx"]
            peak, cpu = map(float, subprocess.check_output([sys.executable, "-c", METER, *command]).split())
            row(f"{minutes:.0f}", f"{peak / 1e6:.0f} MB", f"{cpu:.0f} s")


SECTIONS = {"new-words": new_words, "from-scratch": from_scratch, "augmentations": augmentations, "memory": memory}

if __name__ == "__main__":
    harness.run(__doc__, SECTIONS)
