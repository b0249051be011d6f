"""Recordings made ready for training: levelled, with their words located, and split by speaker."""

import math
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np
from numpy.typing import NDArray

from agent.core.audio import INT16_SCALE, Audio, Samples, samples
from agent.errors import UsageError
from agent.training.spans import talk_span, word_span

Warn = Callable[[str], None]

VALIDATION_SHARE = 0.1
FEWEST_CLIPS = 4
LONGEST_WORD_CLIP: Samples = samples(1.5)
"""A negative that is longer than this is running talk."""
USUAL_LENGTHS = (0.4, 2.0)
"""Of a label's median. Outside these, a clip is cut off, said twice, or something else."""
MARGIN: Samples = samples(0.3)


@dataclass(frozen=True, slots=True)
class Recording:
    name: str
    audio: Audio
    label: str | None = None
    """None: it holds none of the labels."""
    speaker: str = ""


@dataclass(frozen=True, slots=True)
class Clip:
    pcm: NDArray[np.int16]
    """Peak-normalised; 16 bits halve the memory."""
    start: Samples
    end: Samples
    speaker: str = ""

    @property
    def length(self) -> Samples:
        return self.end - self.start

    def audio(self) -> Audio:
        return self.pcm * np.float32(1 / INT16_SCALE)


@dataclass(frozen=True, slots=True)
class Speech:
    """One side of the split."""

    words: dict[str, list[Clip]] = field(default_factory=dict)
    other_words: list[Clip] = field(default_factory=list)
    talk: list[Clip] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Dataset:
    labels: tuple[str, ...]
    auxiliary: tuple[str, ...]
    """Words that are learnt, because that teaches the network speech, but not exported."""
    training: Speech
    validation: Speech


def prepare(recordings: Iterable[Recording], auxiliary: Sequence[str], warn: Warn) -> Dataset:
    words: dict[str, list[tuple[str, Clip]]] = defaultdict(list)
    other_words, talk = [], []
    for recording in recordings:
        is_talk = recording.label is None and len(recording.audio) > LONGEST_WORD_CLIP
        found = words[recording.label] if recording.label else []
        clip = _locate(recording, is_talk)
        if clip is None:
            warn(f"Skipped {recording.name}: no word stands out in it.")
        elif recording.label:
            found.append((recording.name, clip))
        elif is_talk:
            talk.append(clip)
        else:
            other_words.append(clip)
    usable = {label: _of_usual_length(label, clips, warn) for label, clips in words.items()}
    labels = tuple(label for label in usable if label not in auxiliary)
    if not labels:
        raise UsageError("There is no word to learn. Give a folder of recordings for each one.")
    training, validation = Speech(), Speech()
    for label, clips in usable.items():
        training.words[label], validation.words[label] = _split(clips)
        if len({clip.speaker for clip in clips}) == 1:
            warn(f'"{label}" has one speaker, so its validation score says nothing about other voices.')
    training.other_words[:], validation.other_words[:] = _split(other_words)
    training.talk[:], validation.talk[:] = _split(talk)
    return Dataset(labels, tuple(label for label in usable if label in auxiliary), training, validation)


def _locate(recording: Recording, is_talk: bool) -> Clip | None:
    peak = np.abs(recording.audio).max(initial=0)
    if not peak:
        return None
    audio = recording.audio / peak
    span = talk_span(audio) if is_talk else word_span(audio)
    if span is None:
        return None
    start, end = span
    first = max(0, start - MARGIN)
    kept = audio[first : end + MARGIN]
    pcm = (kept * ((INT16_SCALE - 1) / np.abs(kept).max())).round().astype(np.int16)
    return Clip(pcm, start - first, min(end - first, len(pcm)), recording.speaker or recording.name)


def _of_usual_length(label: str, clips: list[tuple[str, Clip]], warn: Warn) -> list[Clip]:
    usual = median([clip.length for _, clip in clips] or [0])
    shortest, longest = (usual * ratio for ratio in USUAL_LENGTHS)
    kept = []
    for name, clip in clips:
        if shortest <= clip.length <= longest:
            kept.append(clip)
        else:
            warn(f'Skipped {name}: it is {clip.length / usual:.1f} times as long as the usual "{label}".')
    if len(kept) < FEWEST_CLIPS:
        raise UsageError(f'"{label}" has {len(kept)} usable recordings, and needs at least {FEWEST_CLIPS}.')
    return kept


def _split(clips: list[Clip]) -> tuple[list[Clip], list[Clip]]:
    """Into training and validation. Speakers go by hash, so that each is on the same side for every label."""
    counts = Counter(clip.speaker for clip in clips)
    if len(counts) < 2:
        held = math.ceil((len(clips) - 1) * VALIDATION_SHARE)
        return clips[held:], clips[:held]
    held_back = {name for name in counts if _rank(name) < VALIDATION_SHARE}
    if not 0 < sum(counts[name] for name in held_back) < len(clips) / 2:
        # With few speakers, the hash can leave either side short.
        held_back = {min(counts, key=lambda name: (counts[name], _rank(name)))}
    training = [clip for clip in clips if clip.speaker not in held_back]
    return training, [clip for clip in clips if clip.speaker in held_back]


def _rank(speaker: str) -> float:
    """A fixed place between 0 and 1."""
    return zlib.crc32(speaker.encode(errors="replace")) / (1 << 32)
