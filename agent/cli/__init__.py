"""The `harken` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import argparse
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from agent.cli import devices, match, models, replay, run, train
from agent.errors import HarkenError, UsageError

COMMANDS = {
    "run": (run, "listen, and publish what is heard over MQTT"),
    "replay": (replay, "run the same pipeline over recordings"),
    "match": (match, "show which command a text is"),
    "devices": (devices, "list microphones"),
    "models": (models, "download and prepare speech models"),
    "train": (train, "train a keyword model"),
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")


def build_parser() -> Parser:
    parser = Parser(prog="harken", description="An always-on speech daemon that publishes over MQTT.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        command.add_argument("--config", type=Path, metavar="FILE", help="the TOML config to use")
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main() -> int:
    # numpy's matrices are small here, and its spinning threads would take cores from Whisper.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        args = build_parser().parse_args()
        from agent.cli.output import set_up_output

        set_up_output()
        args.run(args)
    except HarkenError as error:
        print(f"harken: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Whoever read the events has gone. Python would fail again, flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return 0
