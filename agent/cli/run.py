"""`harken run`"""

import argparse
import signal
import sys
from typing import TYPE_CHECKING

from agent.errors import UsageError

if TYPE_CHECKING:
    from agent.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--input", metavar="X", help="the one source to use: mic, mic:NAME, a file, or - for stdin")
    parser.add_argument("--mqtt", metavar="URL", help="the broker, as mqtt://host:1883")
    parser.add_argument("--open-mic", action="store_true", help="transcribe all speech, with no wake phrase")
    parser.add_argument("--print", action="store_true", help="print events as JSON lines, on a terminal or not")


def run(args: argparse.Namespace) -> None:
    # Until the event loop takes the signals over, there is nothing to wind down and nothing to reload.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    _config(args)

    import asyncio

    from agent.cli.output import print_json, print_readable
    from agent.daemon import Daemon

    show = print_json if args.print else print_readable if sys.stdout.isatty() else None
    asyncio.run(Daemon(lambda: _config(args), show).run())


def _config(args: argparse.Namespace) -> "Config":
    from pydantic import ValidationError

    from agent.config import describe, load_config

    config = load_config(args.config)
    try:
        if args.input is not None:
            # The room keeps its name, and so its topics.
            config = config.changed(sources=[{"name": config.first_room, "input": args.input}])
        if args.mqtt is not None:
            config = config.changed(mqtt=config.mqtt.changed(url=args.mqtt))
    except ValidationError as error:
        raise UsageError(f"On the command line, {describe(error).removeprefix('sources[0].')}") from error
    return config.with_open_mic() if args.open_mic else config
