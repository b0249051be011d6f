"""`harken train`"""

import argparse
import os
from pathlib import Path

from agent.cli.data_options import LOCATION_HELP, add_data_options, require_extra, selection_from
from agent.errors import UsageError

STEPS = 600
STEPS_FROM_SCRATCH = 2_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("locations", metavar="DIR", nargs="+", help=f"one word's folder, {LOCATION_HELP}")
    parser.add_argument("--out", metavar="FILE", type=Path, required=True, help="the ONNX file to write")
    parser.add_argument(
        "--from-scratch",
        action="store_true",
        help="start from nothing, and know only these words; needs a hundred or more recordings of each",
    )
    for option, (metavar, meaning) in {
        "--negatives": ("DIR", "talk and other words, beside the synthetic speech that is always used"),
        "--noise": ("DIR", "background sounds to mix in"),
        "--rooms": ("DIR", "room impulse responses"),
        "--auxiliary": ("LABEL", "labels to learn from, but leave out of the model"),
    }.items():
        parser.add_argument(option, metavar=metavar, nargs="+", action="extend", default=[], help=meaning)
    parser.add_argument("--steps", type=int, help=f"at most; default: {STEPS}, or {STEPS_FROM_SCRATCH} from scratch")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    require_extra("torch", "onnx")
    _check_options(args)

    from agent.models.keywords import SHIPPED_MODEL
    from agent.training.datasets import spoken_form
    from agent.training.reading import recordings, sounds
    from agent.training.recipe import Recipe
    from agent.training.trainer import train

    recipe = Recipe(
        steps=args.steps or (STEPS_FROM_SCRATCH if args.from_scratch else STEPS),
        seed=args.seed,
        start=None if args.from_scratch else SHIPPED_MODEL,
        auxiliary=[spoken_form(label) for label in args.auxiliary],
    )
    spoken = recordings(args.locations, args.negatives, selection_from(args))
    train(spoken, args.out, recipe, sounds(args.noise, "Reading noise"), sounds(args.rooms, "Reading rooms"))
    print(f"Wrote {args.out}. To use it, set keywords.model to that path.")


def _check_options(args: argparse.Namespace) -> None:
    """Before the minutes of training, not after."""
    if (args.steps is not None and args.steps < 1) or not 0 <= args.seed < 2**64:
        raise UsageError("--steps must be at least 1, and --seed from 0 to 2^64 - 1.")
    if args.out.is_dir() or not args.out.parent.is_dir() or not os.access(args.out.parent, os.W_OK):
        raise UsageError(f"Cannot write {args.out}. Give --out a file name in a folder that you can write to.")
