"""Transcripts as plain text, SRT or WebVTT."""

import html
from collections.abc import Iterable, Iterator, Sequence

from agent.core.words import sounds_complete
from agent.events import Event, TimedWord, Transcript

CUE_CHARACTERS = 74
CUE_SECONDS = 6


def render(events: Iterable[Event], form: str) -> Iterator[str]:
    """Blocks to print, each followed by a newline."""
    transcripts = (event for event in events if isinstance(event, Transcript))
    if form == "text":
        yield from (transcript.text for transcript in transcripts)
        return
    if form == "vtt":
        yield "WEBVTT\n"
    cues = (cue for transcript in transcripts for cue in _cues(transcript.words or ()))
    for number, cue in enumerate(cues, 1):
        text = "".join(word.word for word in cue).strip()
        span = f"{_clock(cue[0].start)} --> {_clock(cue[-1].end)}"
        yield (
            f"{span}\n{html.escape(text, quote=False)}\n"
            if form == "vtt"
            else f"{number}\n{span.replace('.', ',')}\n{text}\n"
        )


def _cues(words: Sequence[TimedWord]) -> Iterator[list[TimedWord]]:
    cue: list[TimedWord] = []
    for word in words:
        characters = sum(len(other.word) for other in [*cue, word])
        full = cue and (characters > CUE_CHARACTERS or word.end - cue[0].start > CUE_SECONDS)
        if full or (cue and sounds_complete(cue[-1].word) and cue[-1].end - cue[0].start > 1):
            yield cue
            cue = []
        cue.append(word)
    if cue:
        yield cue


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
