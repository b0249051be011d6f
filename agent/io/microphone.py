"""Lists and captures microphones through PortAudio."""

import queue
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from agent.core.audio import FRAME, SAMPLE_RATE, Audio, samples, seconds
from agent.core.messages import Lost
from agent.errors import HarkenError
from agent.io.framing import Framer

BLOCK_SECONDS = seconds(FRAME)
BACKLOG_BLOCKS = 64
STALL_SECONDS = 3
VIRTUAL_CHANNELS = 32
"""Sound servers claim at least this many channels, whatever is behind them."""


@dataclass(frozen=True)
class Microphone:
    index: int
    name: str
    rate: int
    channels: int
    is_default: bool


def _sounddevice() -> Any:
    # Late, because the import fails without PortAudio, which files and stdin do not need.
    try:
        import sounddevice
    except OSError as error:
        raise HarkenError(
            "A microphone needs PortAudio. Install it: sudo apt install libportaudio2 (Debian, Ubuntu), "
            "sudo dnf install portaudio (Fedora). Files and stdin work without it."
        ) from error
    return sounddevice


def microphones() -> list[Microphone]:
    """Never empty."""
    sounddevice = _sounddevice()
    found = [
        Microphone(
            device["index"],
            device["name"],
            round(device["default_samplerate"]),
            2 if device["max_input_channels"] >= VIRTUAL_CHANNELS else device["max_input_channels"],
            device["index"] == sounddevice.default.device[0],
        )
        for device in sounddevice.query_devices()
        if device["max_input_channels"]
    ]
    if not found:
        raise HarkenError(
            "No microphone found. Plug one in and check that this user may use it (the audio group), "
            "or try a recording with --input FILE."
        )
    return found


def find_microphone(name: str) -> Microphone:
    """By its whole name or a part of it; the default one for an empty name."""
    found = microphones()
    if not name:
        return next((microphone for microphone in found if microphone.is_default), found[0])
    matching = [microphone for microphone in found if name.casefold() in microphone.name.casefold()]
    exact = [microphone for microphone in matching if microphone.name.casefold() == name.casefold()]
    if len(exact or matching) == 1:
        return (exact or matching)[0]
    names = ", ".join(f'"{microphone.name}"' for microphone in matching or found)
    problem = "Several microphones match" if matching else "No microphone matches"
    raise HarkenError(f'{problem} "{name}". Found: {names}. Run harken devices.')


def stream_microphone(microphone: Microphone, channel: int | None) -> Generator[Audio | Lost]:
    sounddevice = _sounddevice()
    channels = max(microphone.channels, (channel or 0) + 1)
    blocks: queue.SimpleQueue[tuple[Audio, int | None]] = queue.SimpleQueue()
    dropped: int | None = None

    def copy_block(block: Audio, count: int, _time: Any, status: Any) -> None:
        nonlocal dropped
        if blocks.qsize() >= BACKLOG_BLOCKS:
            dropped = (dropped or 0) + count
        else:
            blocks.put((block.copy(), (dropped or 0) if status.input_overflow else dropped))
            dropped = None

    try:
        rate = _capture_rate(microphone, channels)
        framer = Framer(rate, channels, channel)
        with sounddevice.InputStream(
            rate, round(rate * BLOCK_SECONDS), microphone.index, channels, "float32", callback=copy_block
        ):
            while True:
                block, lost = blocks.get(timeout=STALL_SECONDS)
                if lost is not None:
                    yield Lost(samples(lost / rate))
                yield from framer.feed(block)
    except sounddevice.PortAudioError as error:
        raise HarkenError(
            f'Cannot record {channels} channels from "{microphone.name}": {error.args[0]}. '
            "Another program may hold it. Run harken devices."
        ) from error
    except queue.Empty:
        # A lost device raises nothing: its callbacks just stop.
        raise HarkenError(f'"{microphone.name}" stopped giving audio. Is it still plugged in?') from None


def _capture_rate(microphone: Microphone, channels: int) -> int:
    """16 kHz where the device offers it, which spares a resampler's delay."""
    sounddevice = _sounddevice()
    try:
        sounddevice.check_input_settings(microphone.index, channels, "float32", samplerate=SAMPLE_RATE)
    except sounddevice.PortAudioError:
        return microphone.rate
    return SAMPLE_RATE
