"""`harken replay`"""

import argparse
import sys
from pathlib import Path

from agent.errors import HarkenError, UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="recordings, in any format that FFmpeg reads")
    parser.add_argument("--open-mic", action="store_true", help="transcribe all speech, with no wake phrase")
    parser.add_argument("--partials", action="store_true", help="print partials too")
    parser.add_argument(
        "--format",
        choices=["json", "text", "srt", "vtt"],
        default="json",
        help="events as JSON lines (the default), or all the speech as plain text or subtitles",
    )


def run(args: argparse.Namespace) -> None:
    from agent.cli.output import print_json
    from agent.config import load_config
    from agent.core.pace import CONVERSATION, RECORDING
    from agent.core.subtitles import render
    from agent.io.files import stream_file
    from agent.pipeline.engine import Engine
    from agent.pipeline.replay import replay

    as_events, as_subtitles = args.format == "json", args.format in ("srt", "vtt")
    if as_subtitles and len(args.files) > 1:
        raise UsageError("Subtitles belong to one recording. Give one file at a time.")
    config = load_config(args.config)
    if not as_events:
        config = config.for_recordings(timed=as_subtitles)
    elif args.open_mic:
        config = config.with_open_mic()
    engine = Engine(config, live=False, pace=CONVERSATION if as_events else RECORDING)
    failed = False
    for name in args.files:
        events = replay(
            engine, name.encode(errors="replace").decode(), stream_file(Path(name)), args.partials and as_events
        )
        try:
            if as_events:
                for event in events:
                    print_json(event)
            else:
                for block in render(events, args.format):
                    print(block)
        except HarkenError as error:
            print(f"harken: {error}", file=sys.stderr)
            failed = True
    if failed:
        sys.exit(HarkenError.exit_status)
