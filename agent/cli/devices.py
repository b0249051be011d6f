"""`harken devices`"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'Choose one with input = "mic:PART OF ITS NAME".'


def run(_args: argparse.Namespace) -> None:
    from agent.io.microphone import microphones

    for microphone in microphones():
        default = ", the default" if microphone.is_default else ""
        print(f"mic:{microphone.name}  ({microphone.channels} channels, {microphone.rate} Hz{default})")
