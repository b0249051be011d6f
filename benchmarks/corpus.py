"""The recordings under HARKEN_AUDIO, and the one split between what is tuned on and what is reported on."""

import csv
import os
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from agent.core.audio import Audio, samples
from agent.io.files import read_file

Part = Literal["tune", "test"]
TEST_PERCENT = {"wake": 30, "read_en": 35, "read_en_untranscribed": 40, "read_ko": 100, "home": 100}
ENERGY_FRAME = 2048
"""Picovoice's benchmarks set the noise ratio between the loudest frames of this size."""
LEVEL_FRAME = 160
SPEECH_RANGE_DB = 35
ABOVE_FLOOR_DB = 10
CLICK_GAP_FRAMES = 20
CLICK_FRAMES = 12


@dataclass(frozen=True)
class Clip:
    path: Path
    row: dict[str, str]

    @property
    def text(self) -> str:
        return self.row["text"]

    @property
    def label(self) -> str:
        return self.row["label"]

    @property
    def seconds(self) -> float:
        return float(self.row["seconds"])

    def audio(self) -> Audio:
        return read_file(self.path)


def root() -> Path:
    if "HARKEN_AUDIO" not in os.environ:
        raise SystemExit("Set HARKEN_AUDIO to the folder of recordings; see docs/benchmarks.md.")
    return Path(os.environ["HARKEN_AUDIO"])


def every_clip(name: str) -> list[Clip]:
    with (root() / name / "manifest.tsv").open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [Clip(root() / name / row["path"], row) for row in rows]


def clips(name: str, part: Part) -> list[Clip]:
    """One side of a set, in a fixed shuffled order, so that the first N are a fair sample."""
    chosen = [clip for clip in every_clip(name) if _part_of(name, clip.row) == part]
    return sorted(chosen, key=lambda clip: zlib.crc32(clip.row["path"][::-1].encode()))


def _part_of(name: str, row: dict[str, str]) -> Part:
    if name == "keywords":
        return "test" if row["fold"] == "0" else "tune"
    key = row["speaker"] if name.startswith("read_en") else row.get("source", row["path"])
    return "test" if zlib.crc32(key.encode()) % 100 < TEST_PERCENT.get(name, 50) else "tune"


@cache
def noises(part: Part) -> dict[str, Audio]:
    """Noise by path. Five-second clips are split by their source, and longer recordings into halves."""
    found = {clip.row["path"]: clip.audio() for clip in clips("noise", part) if not _is_long(clip)}
    for clip in filter(_is_long, every_clip("noise")):
        found[clip.row["path"]] = np.array_split(clip.audio(), 2)[part == "test"]
    return found


def _is_long(clip: Clip) -> bool:
    return clip.path.parent.name in ("long", "music", "room_tone")


def mix(speech: Audio, noise: Audio, ratio_db: float, rng: np.random.Generator) -> Audio:
    """Adds a stretch of `noise`, looped if it is short."""
    stretch = noise[(np.arange(len(speech)) + rng.integers(len(noise))) % len(noise)]
    gain = np.sqrt(_loudest_energy(speech) / _loudest_energy(stretch) / 10 ** (ratio_db / 10))
    mixed = speech + gain * stretch
    return (mixed / max(1, np.abs(mixed).max())).astype(np.float32)


def _loudest_energy(audio: Audio) -> float:
    frames = audio[: len(audio) // ENERGY_FRAME * ENERGY_FRAME].reshape(-1, ENERGY_FRAME)
    return float((frames**2).sum(axis=1).max())


def echoed(audio: Audio, response: Audio) -> Audio:
    """As it sounds in the room that has this impulse response, cut to its own length."""
    size = 1 << (len(audio) + len(response)).bit_length()
    return np.fft.irfft(np.fft.rfft(audio, size) * np.fft.rfft(response, size))[: len(audio)].astype(np.float32)


def hush(seconds: float, rng: np.random.Generator) -> Audio:
    """Padding: low noise, as no microphone gives digital silence."""
    return rng.normal(0, 3e-4, samples(seconds)).astype(np.float32)


def speech_span(clean: Audio) -> tuple[int, int]:
    """The first and last sample of speech in a clean clip, by level alone, so that no system under test decides it."""
    levels = 10 * np.log10(
        (clean[: len(clean) // LEVEL_FRAME * LEVEL_FRAME].reshape(-1, LEVEL_FRAME) ** 2).mean(1) + 1e-12
    )
    threshold = max(np.percentile(levels, 97) - SPEECH_RANGE_DB, np.percentile(levels, 10) + ABOVE_FLOOR_DB)
    loud = np.flatnonzero(levels > min(threshold, levels.max() - ABOVE_FLOOR_DB))
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > CLICK_GAP_FRAMES) + 1)
    # A click or a breath stands apart, and is short or faint.
    runs = [run for run in runs if len(run) >= CLICK_FRAMES and levels[run].max() > levels.max() - 20] or runs
    return int(runs[0][0] * LEVEL_FRAME), int((runs[-1][-1] + 1) * LEVEL_FRAME)


def trimmed(clip: Clip) -> Audio:
    """From just before the speech to its last sample."""
    audio = clip.audio()
    start, end = speech_span(audio)
    return audio[max(0, start - samples(0.05)) : end]


def at_level_of(audio: Audio, other: Audio) -> Audio:
    return audio * np.float32(np.sqrt(_loudest_energy(other) / _loudest_energy(audio)))


def wake_clips(phrase: str, part: Part) -> list[Clip]:
    return [clip for clip in clips("wake", part) if clip.text == phrase]


def room_noises(part: Part) -> list[Audio]:
    return [noises(part)[f"long/{name}.opus"] for name in ("kitchen", "cafe")]
