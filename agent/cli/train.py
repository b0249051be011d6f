"""harken train: makes a keyword model from folders of recordings."""

import argparse
import os
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from agent.errors import HarkenError, UsageError

DEFAULT_STEPS = 2_000
EXTRA_MODULES = ("torch", "onnx")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        metavar="DIR",
        type=Path,
        nargs="+",
        help="recordings of one word, in a folder named after it; or a folder of such folders",
    )
    parser.add_argument("--out", metavar="FILE", type=Path, required=True, help="the ONNX file to write")
    for option, meaning in {
        "--negatives": "talk and other words, with none of yours in them",
        "--noise": "background sounds to mix in",
        "--rooms": "room impulse responses",
    }.items():
        parser.add_argument(option, metavar="DIR", type=Path, nargs="+", action="extend", default=[], help=meaning)
    parser.add_argument(
        "--auxiliary",
        metavar="LABEL",
        nargs="+",
        action="extend",
        default=[],
        help="labels to learn from, but leave out of the model",
    )
    parser.add_argument("--steps", type=int, default=DEFAULT_STEPS, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")


def run(args: argparse.Namespace) -> None:
    if missing := [name for name in EXTRA_MODULES if not find_spec(name)]:
        raise HarkenError(f"Training needs {' and '.join(missing)}. In Harken's checkout, run: pip install '.[train]'")
    _check_options(args)

    from agent.training import folders
    from agent.training.scenes import Surroundings
    from agent.training.trainer import train, warn

    labelled = folders.label_folders(args.folders)
    labels = sorted({folders.spoken_form(folder.resolve().name) for folder in labelled})
    auxiliary = [folders.spoken_form(label) for label in args.auxiliary]
    if unknown := [label for label in auxiliary if label not in labels]:
        raise UsageError(f'--auxiliary names "{unknown[0]}", but the labels are: {", ".join(labels)}.')
    warn(f"Labels: {', '.join(labels)}")
    if not args.negatives:
        warn("With no --negatives, the model will often take other speech for your words.")
    surroundings = Surroundings(folders.read_sounds(args.noise, warn), folders.read_sounds(args.rooms, warn))
    recordings = chain(folders.read_words(labelled, warn), folders.read_negatives(args.negatives, warn))
    train(recordings, surroundings, args.out, steps=args.steps, seed=args.seed, auxiliary=auxiliary)
    print(f"Wrote {args.out}. To use it, set keywords.model to that path.")


def _check_options(args: argparse.Namespace) -> None:
    """Before the minutes of training, not after."""
    if args.steps < 1 or args.seed < 0:
        raise UsageError("--steps must be at least 1, and --seed at least 0.")
    if args.out.is_dir() or not args.out.parent.is_dir() or not os.access(args.out.parent, os.W_OK):
        raise UsageError(f"Cannot write {args.out}. Give --out a file name in a folder that you can write to.")
