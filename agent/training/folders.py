"""Reads recordings laid out as a folder for each label."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from agent.core.audio import Audio
from agent.errors import HarkenError, UsageError
from agent.io.files import read_file
from agent.training.dataset import Recording, Warn

NOTE_SUFFIXES = {".txt", ".md", ".tsv", ".csv", ".json", ".yaml"}
SPEAKER_IN_NAME = re.compile(r"(.+?)(?:_nohash_\d+|-\d+-\d+)")
"""As Speech Commands and LibriSpeech name their files."""


def spoken_form(name: str) -> str:
    return " ".join(name.replace("_", " ").lower().split())


def speaker_of(path: Path, folder: Path) -> str:
    """A subfolder is a speaker. Empty if nothing tells."""
    if named := SPEAKER_IN_NAME.fullmatch(path.stem):
        return named[1]
    subfolders = path.relative_to(folder).parts[:-1]
    return subfolders[0] if subfolders else ""


def label_folders(folders: Sequence[Path]) -> list[Path]:
    """Each folder is a label, unless it holds only folders: then those are."""
    found = []
    for folder in folders:
        files = files_in(folder)
        if any(path.parent == folder for path in files):
            found.append(folder)
        else:
            found += sorted({folder / path.relative_to(folder).parts[0] for path in files})
    return found


def files_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and path.suffix.lower() not in NOTE_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise UsageError(f"{folder} holds no recordings.")
    return files


def read_words(folders: Sequence[Path], warn: Warn) -> Iterator[Recording]:
    for folder in folders:
        yield from _read(folder, spoken_form(folder.resolve().name), warn)


def read_negatives(folders: Sequence[Path], warn: Warn) -> Iterator[Recording]:
    for folder in folders:
        yield from _read(folder, None, warn)


def read_sounds(folders: Sequence[Path], warn: Warn) -> list[Audio]:
    return [recording.audio for recording in read_negatives(folders, warn) if recording.audio.any()]


def _read(folder: Path, label: str | None, warn: Warn) -> Iterator[Recording]:
    readable = 0
    for path in tqdm(files_in(folder), f"Reading {folder}", unit="file", leave=False):
        try:
            audio = read_file(path)
        except HarkenError as error:
            warn(f"{error} Skipped.")
            continue
        readable += 1
        # Named from the folder down, so that the split does not depend on where the folder lies.
        name = str(folder.resolve().name / path.relative_to(folder))
        yield Recording(name, audio, label, speaker_of(path, folder))
    if not readable:
        raise UsageError(f"No file in {folder} can be read as audio.")
