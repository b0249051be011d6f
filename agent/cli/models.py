"""`harken models pull`"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["pull"])
    parser.add_argument("name", nargs="?", help="a size, a hub id or a folder (default: the config's models)")


def run(args: argparse.Namespace) -> None:
    from pydantic import ValidationError

    from agent.config import describe, load_config
    from agent.errors import UsageError
    from agent.models.store import model_folder
    from agent.models.whisper import Whisper

    speech = load_config(args.config).speech
    try:
        names = [speech.changed(model=args.name).model] if args.name else [speech.model, speech.careful_model]
    except ValidationError as error:
        raise UsageError(describe(error)) from error
    for name in dict.fromkeys(names):
        folder = model_folder(name)
        # Loading proves the files, and computes what is kept for later starts.
        Whisper(folder)
        print(folder)
