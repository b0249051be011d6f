"""`harken run`"""

import argparse
import signal
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agent.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--input", metavar="X", help="the one source to use: mic, mic:NAME, a file, or - for stdin")
    add_broker_argument(parser)
    parser.add_argument("--open-mic", action="store_true", help="transcribe all speech, with no wake phrase")
    parser.add_argument("--print", action="store_true", help="print events as JSON lines, on a terminal or not")


def add_broker_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mqtt", metavar="URL", help="the broker, as mqtt://host:1883")


def run(args: argparse.Namespace) -> None:
    serve(args, worker=False)


def serve(args: argparse.Namespace, worker: bool) -> None:
    # Until the event loop takes the signals over, there is nothing to wind down and nothing to reload.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    _config(args, worker)

    import asyncio

    from agent.cli.output import print_json, print_readable
    from agent.daemon import Daemon

    show = print_json if args.print else print_readable if sys.stdout.isatty() else None
    asyncio.run(Daemon(lambda: _config(args, worker), show, worker).run())


def _config(args: argparse.Namespace, worker: bool) -> "Config":
    from agent.config import command_line_values, load_config

    config = load_config(args.config)
    changes: dict[str, Any] = {"sources": [], "rooms": {}, "wyoming": {}} if worker else {}
    with command_line_values():
        if args.input is not None:
            # The room keeps its name, and so its topics.
            chime = config.sources[0].chime if config.sources else False
            changes["sources"] = [{"name": config.first_room, "input": args.input, "chime": chime}]
        if args.mqtt is not None:
            changes["mqtt"] = config.mqtt.changed(url=args.mqtt)
        if args.open_mic:
            changes["wake"] = config.wake.changed(phrases=())
        return config.changed(**changes)
