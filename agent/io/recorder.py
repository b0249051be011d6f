"""The process that holds one microphone open.

PortAudio sees a new device only by closing every stream, blocks for ever on a frozen sound server, and can abort.
A process for each microphone can just be killed, and the others hear on.

It reads one JSON `Order` from stdin and answers with one line: a `Format`, or a "problem". Then come blocks,
each a byte that tells whether audio was lost before it, and the samples as float32.
"""

import ctypes
import json
import os
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from agent.errors import HarkenError
from agent.io.microphone import Microphone, choose, microphones
from agent.io.soundserver import SPEAKERS, sound_server

STDIN = 0


@dataclass(frozen=True)
class Order:
    name: str
    identity: str | None
    least_channels: int
    rate: int
    """Used where the device offers it, which spares a resampler's delay."""
    block_seconds: float


@dataclass(frozen=True)
class Format:
    identity: str
    rate: int
    channels: int
    block: int
    """Samples of each channel."""


def main() -> None:
    # These reach the whole group, and are the daemon's to act on.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    try:
        # Ahead of the order, so that recording starts the moment it comes.
        found = microphones()
        _unload_unused_plugins()
        order = Order(**json.loads(sys.stdin.buffer.readline()))
        threading.Thread(target=_exit_with_the_daemon, daemon=True).start()
        _record(choose(found, order.name, order.identity), order)
    except Exception as error:  # Nobody reads this process's stderr.
        print(json.dumps({"problem": str(error) if isinstance(error, HarkenError) else repr(error)}), flush=True)
    finally:
        os._exit(0)  # Closing a lost device can block.


def _unload_unused_plugins() -> None:
    """To list devices, PortAudio opens every ALSA plugin. Those that bring FFmpeg along hold 11 MB."""
    with suppress(OSError):
        ctypes.CDLL("libasound.so.2").snd_config_update_free_global()


def _exit_with_the_daemon() -> None:
    os.read(STDIN, 1)
    os._exit(0)


def _record(microphone: Microphone, order: Order) -> None:
    import sounddevice

    announced = threading.Event()

    def copy_block(block: Any, _count: int, _time: Any, status: Any) -> None:
        if announced.is_set():
            sys.stdout.buffer.write(bytes([status.input_overflow]) + block)
            sys.stdout.buffer.flush()

    if microphone.on_server:
        os.environ["PULSE_SOURCE"] = os.environ["PIPEWIRE_NODE"] = microphone.name
    channels, rate = max(microphone.channels, order.least_channels), order.rate
    try:
        sounddevice.check_input_settings(microphone.index, channels, "float32", samplerate=rate)
    except sounddevice.PortAudioError:
        rate = microphone.rate
    block = round(rate * order.block_seconds)
    try:
        stream = sounddevice.RawInputStream(rate, block, microphone.index, channels, "float32", callback=copy_block)
        stream.start()
    except sounddevice.PortAudioError as error:
        raise HarkenError(
            f'Cannot record {channels} channels from "{microphone.name}": {error.args[0]}. '
            "Another program may hold it. Run harken devices."
        ) from error
    with sound_server() as server:
        behind = server.own_input() if server else None
        _check_the_server_obeyed(microphone, behind)
        print(json.dumps(asdict(Format(behind or microphone.identity, rate, channels, block))), flush=True)
        announced.set()
        if server and behind:
            server.wait_while_on(behind)
        else:
            threading.Event().wait()


def _check_the_server_obeyed(microphone: Microphone, behind: str | None) -> None:
    if microphone.on_server and behind != microphone.name:
        raise HarkenError(f'The sound server gives "{behind}" in place of "{microphone.name}".')
    if behind and behind.startswith(SPEAKERS) and behind != os.environ.get("PULSE_SOURCE"):
        raise HarkenError(f'The sound server has no microphone, only "{behind}", which is a speaker. Plug one in.')


if __name__ == "__main__":
    main()
