"""Makes recordings ready for training: finds their words, shelves them, and splits them by speaker."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from agent.core.audio import Audio, Samples, samples, seconds
from agent.errors import UsageError
from agent.training import negatives
from agent.training.clips import Clip, Recording, Speech
from agent.training.datasets import warn
from agent.training.shelf import Shelf
from agent.training.spans import talk_span, word_span
from agent.training.split import split

FEWEST_CLIPS = 4
SCARCE_CLIPS = 50
"""A label with fewer needs every one of them, and more variety than they hold."""
LONGEST_WORD_CLIP: Samples = samples(1.5)
"""A negative that is longer than this is running talk."""
LONGEST_LABEL: Samples = samples(2.5)
"""A training scene would hardly hold a longer one."""
USUAL_LENGTHS = (0.4, 2.0)
"""Of a label's median. Outside these, a clip is cut off, said twice, or something else."""
MARGIN: Samples = samples(0.3)


@dataclass(frozen=True, slots=True)
class Material:
    labels: tuple[str, ...]
    auxiliary: tuple[str, ...]
    """Words that are learnt, because that teaches the network speech, but not exported."""
    training: Speech
    validation: Speech

    def for_last_steps(self) -> Speech:
        """Scarce labels get their held-back speakers too, or a household of two would lose a voice."""
        words = dict(self.training.words)
        for label, held_back in self.validation.words.items():
            if len(words[label]) < SCARCE_CLIPS:
                words[label] = words[label] + [clip for clip in held_back if clip.split != "validation"]
        return replace(self.training, words=words)


def prepare(recordings: Iterable[Recording], auxiliary: Sequence[str], shelf: Shelf, synthetic: bool) -> Material:
    """`synthetic` adds the packaged negatives."""
    words: dict[str, list[tuple[str, Clip]]] = defaultdict(list)
    other_words, talk = list[Clip](), list[Clip]()
    for recording in recordings:
        is_talk = recording.label is None and len(recording.audio) > LONGEST_WORD_CLIP
        found = words[recording.label] if recording.label else []
        span = _speech_in(recording.audio, is_talk)
        if span is None:
            warn(f"Skipped {recording.name}: no word stands out in it.")
        elif recording.label:
            found.append((recording.name, _shelved(recording, span, shelf)))
        else:
            (talk if is_talk else other_words).append(_shelved(recording, span, shelf))
    if unknown := [label for label in auxiliary if label not in words]:
        raise UsageError(f'--auxiliary names "{unknown[0]}", but the labels are: {", ".join(words)}.')
    labels = tuple(label for label in words if label not in auxiliary)
    if not labels:
        raise UsageError("There is no word to learn. Give a folder of recordings for each one, or a label column.")
    training, validation = Speech(), Speech()
    for label, named_clips in words.items():
        clips = _of_usual_length(label, named_clips)
        training.words[label], validation.words[label] = split(clips)
        if len({clip.speaker for clip in clips}) == 1:
            warn(f'"{label}" has one speaker, so its validation score says nothing about other voices.')
    training.other_words[:], validation.other_words[:] = split(other_words)
    training.talk[:], validation.talk[:] = split(talk)
    if synthetic:
        for side, more in zip((training, validation), negatives.synthetic_speech(list(words), shelf), strict=True):
            side.other_words.extend(more.other_words)
            side.talk.extend(more.talk)
    return Material(labels, tuple(label for label in words if label in auxiliary), training, validation)


def _speech_in(audio: Audio, is_talk: bool) -> tuple[Samples, Samples] | None:
    peak = np.abs(audio).max(initial=0)
    if not peak:
        return None
    return talk_span(audio / peak) if is_talk else word_span(audio / peak)


def _shelved(recording: Recording, span: tuple[Samples, Samples], shelf: Shelf) -> Clip:
    start, end = span
    first = max(0, start - MARGIN)
    kept = shelf.put(recording.audio[first : end + MARGIN])
    speaker, hints = recording.speaker or recording.name, recording.hints and recording.hints.after(first)
    return Clip(kept, start - first, min(end - first, len(kept)), speaker, recording.split, hints)


def _of_usual_length(label: str, clips: list[tuple[str, Clip]]) -> list[Clip]:
    usual = int(median([clip.length for _, clip in clips] or [0]))
    if usual > LONGEST_LABEL:
        raise UsageError(
            f'"{label}" usually takes {seconds(usual):.1f} s, and a keyword may take {seconds(LONGEST_LABEL)} s. '
            "Give one word or short phrase in each recording."
        )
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
