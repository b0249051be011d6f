"""`harken models pull`"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["pull"])
    parser.add_argument("name", nargs="?", help="a size, a hub id or a folder (default: the config's models)")


def run(args: argparse.Namespace) -> None:
    from agent.config import command_line_values, load_config
    from agent.models.store import model_folder
    from agent.models.whisper import Whisper

    speech = load_config(args.config).speech
    with command_line_values():
        names = [speech.changed(model=args.name).model] if args.name else [speech.model, speech.careful_model]
    for name in dict.fromkeys(names):
        folder = model_folder(name)
        # Loading proves the files, and computes what is kept for later starts.
        Whisper(folder)
        print(folder)
