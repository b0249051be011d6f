"""Opens what a source's `input` names."""

import os
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

from agent.config import SourceConfig, is_microphone
from agent.core.audio import FRAME, SAMPLE_RATE, Audio, from_pcm, seconds
from agent.core.messages import Lost
from agent.io.files import stream_file
from agent.io.framing import Framer
from agent.io.microphone import find_microphone, stream_microphone

STDIN = 0
FRAME_BYTES = FRAME * 2


@dataclass(frozen=True)
class Source:
    frames: Generator[Audio | Lost]
    """Blocks until the next frame is due."""
    can_wait: bool
    """Whether the input holds its audio until it is read, so that none need be dropped."""


def open_source(config: SourceConfig) -> Source:
    """Raises at once for a microphone that is not there; capture starts with the first frame asked for."""
    if config.input == "-":
        return Source(_stdin(config.channel), can_wait=True)
    if is_microphone(config.input):
        microphone = find_microphone(config.input.partition(":")[2])
        return Source(stream_microphone(microphone, config.channel), can_wait=False)
    return Source(_paced(stream_file(Path(config.input), config.channel)), can_wait=True)


def _stdin(channel: int | None) -> Generator[Audio]:
    framer = Framer(SAMPLE_RATE, 1, channel)
    pending = b""
    # Not sys.stdin: a thread that is blocked on its lock aborts the interpreter's exit.
    while chunk := os.read(STDIN, FRAME_BYTES):
        pending += chunk
        whole = len(pending) - len(pending) % 2
        yield from framer.feed(from_pcm(pending[:whole])[:, None])
        pending = pending[whole:]
    yield from framer.flush()


def _paced(frames: Iterator[Audio]) -> Generator[Audio]:
    due = time.monotonic()
    for frame in frames:
        due += seconds(FRAME)
        time.sleep(max(0, due - time.monotonic()))
        yield frame
