"""`harken dataset cut`"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from agent.cli import data_options
from agent.errors import HarkenError, UsageError

if TYPE_CHECKING:
    from agent.training.cutting.labels import Labels

WHISPER, NONE = "whisper", "none"
LEAST_SECONDS = 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="recordings, of any length and format")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--max-seconds", type=data_options.seconds, default=5, metavar="S", help="default: %(default)s")
    parser.add_argument(
        "--labels",
        metavar=f"FILE|{WHISPER}|{NONE}",
        help="Audacity labels, a TextGrid or subtitles; or Whisper's word times. "
        "Default: the .txt, .TextGrid, .srt or .vtt file with the recording's name, if there is one",
    )
    parser.add_argument("--tier", metavar="NAME", help="the tier of a TextGrid to use (default: all)")
    parser.add_argument("--language", metavar="L", help="for Whisper (default: the config's)")
    parser.add_argument("--phonemes", action="store_true", help="split Hangul and romanised syllables, by rule")


def run(args: argparse.Namespace) -> None:
    from agent.training.cutting.cutter import COLUMNS, cut
    from agent.training.datasets import warn
    from agent.training.datasets.writing import check_unused, new_dataset

    _check_options(args)
    check_unused(args.out)
    labels_of = _from_whisper(args) if args.labels == WHISPER else _from_files(args)
    failed = False
    with new_dataset(args.out, COLUMNS) as out:
        for recording in args.files:
            try:
                cut(recording, labels_of(recording), args.max_seconds, out)
            except HarkenError as error:
                warn(f"{error} Skipped.")
                failed = True
    if out.clips:
        print(out.summary)
    if failed:
        sys.exit(HarkenError.exit_status)


def _check_options(args: argparse.Namespace) -> None:
    if args.max_seconds < LEAST_SECONDS:
        raise UsageError(f"--max-seconds must be at least {LEAST_SECONDS}.")
    if args.labels not in (None, WHISPER, NONE) and len(args.files) > 1:
        raise UsageError("A label file belongs to one recording. For several, put each one's labels beside it.")
    if folder := next((path for path in args.files if path.is_dir()), None):
        raise UsageError(f"{folder} is a folder. Give its recordings, as in {folder / '*.wav'}.")


def _from_files(args: argparse.Namespace) -> Callable[[Path], "Labels"]:
    """Reads them all first, so that a mistake in one shows before anything is written."""
    from agent.training.cutting.labels import Labels
    from agent.training.cutting.sources import in_phonemes, label_file_beside, read_labels

    labels = {}
    for recording in args.files:
        file = None if args.labels == NONE else Path(args.labels) if args.labels else label_file_beside(recording)
        if args.phonemes and not file:
            raise UsageError(f"--phonemes needs labels, and {recording} has none. Give them with --labels.")
        labels[recording] = read_labels(file, args.tier) if file else Labels()
    return {path: in_phonemes(own) if args.phonemes else own for path, own in labels.items()}.__getitem__


def _from_whisper(args: argparse.Namespace) -> Callable[[Path], "Labels"]:
    from agent.config import command_line_values, load_config
    from agent.core.pace import RECORDING
    from agent.pipeline.engine import Engine
    from agent.training.cutting.sources import in_phonemes, whisper_labels

    config = load_config(args.config).for_recordings(timed=True)
    with command_line_values():
        config = config.changed(speech=config.speech.changed(languages=[args.language])) if args.language else config
    engine = Engine(config, live=False, pace=RECORDING)

    def labels_of(recording: Path) -> "Labels":
        labels = whisper_labels(engine, recording)
        return in_phonemes(labels) if args.phonemes else labels

    return labels_of
