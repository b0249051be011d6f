"""Reads recordings in any format that PyAV opens, as a stream."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from agent.core.audio import Audio
from agent.errors import HarkenError
from agent.io.framing import Framer

MISSING_SECONDS = 0.5
"""A file that ends this much, and a tenth, before its stated length is truncated. Less can be an estimate."""


def stream_file(path: Path, channel: int | None = None) -> Iterator[Audio]:
    """Yields whole frames of conditioned audio. Damage is raised after the audio that precedes it."""
    try:
        # Through a file object, so that FFmpeg takes no name for a URL and follows no playlist to one.
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
            yield from _decode(container, path, channel)
    except av.FFmpegError as error:
        raise _unreadable(path, "it is not audio, or it is damaged") from error
    except OSError as error:
        raise _unreadable(path, error.strerror) from error


def _unreadable(path: Path, cause: str | None) -> HarkenError:
    empty = path.is_file() and not path.stat().st_size
    return HarkenError(f"Cannot read {path}: {'it is empty' if empty else cause}.")


def read_file(path: Path) -> Audio:
    return np.concatenate(list(stream_file(path)))


def _decode(container: av.container.InputContainer, path: Path, channel: int | None) -> Iterator[Audio]:
    if not container.streams.audio:
        raise _unreadable(path, "it holds no audio")
    stream = container.streams.audio[0]
    to_float = av.AudioResampler(format="flt")
    framer = None
    decoded_seconds = 0.0
    cut_short = False
    for packet in container.demux(stream):
        cut_short |= packet.is_corrupt
        for frame in packet.decode():
            channels = frame.layout.nb_channels
            framer = framer or Framer(frame.sample_rate, channels, channel)
            decoded_seconds += frame.samples / frame.sample_rate
            for converted in to_float.resample(frame):
                yield from framer.feed(np.asarray(converted.to_ndarray(), np.float32).reshape(-1, channels))
    if framer is None:
        raise _unreadable(path, "it holds no audio")
    yield from framer.flush()
    stated_seconds = (container.duration or 0) / av.time_base
    if cut_short or stated_seconds - decoded_seconds > max(MISSING_SECONDS, stated_seconds / 10):
        raise HarkenError(f"Cannot read all of {path}: it is truncated after {decoded_seconds:.1f} s.")
