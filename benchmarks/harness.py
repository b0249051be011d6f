"""Drives Harken: through `replay` for what it hears, and as a daemon, at real time, for how soon."""

import argparse
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import structlog

from agent.config import Config
from agent.core.audio import FRAME, SAMPLE_RATE, Audio, from_pcm, samples, seconds, to_pcm
from agent.events import Event
from agent.io.framing import Framer
from agent.pipeline.engine import Engine
from agent.pipeline.replay import replay
from benchmarks import corpus
from tests import rigs

OPEN_MIC = "wake.phrases = []\n"
ENGLISH = 'speech.languages = ["en"]\n'
PLOTS = Path(__file__).parent.parent / "docs" / "images"

structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))


def arguments(description: str | None, sections: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections, help="the sections to run")
    parser.add_argument("--part", choices=["test", "tune"], default="test", help="tune on `tune`; report on `test`")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of clips")
    return parser.parse_args()


def run(description: str | None, sections: Mapping[str, Callable[[argparse.Namespace], None]]) -> None:
    args = arguments(description, list(sections))
    for name in args.only:
        sections[name](args)


def engine_for(toml: str) -> Engine:
    return Engine(Config.model_validate(tomllib.loads(toml)), live=False)


def hear(engine: Engine, audio: Audio) -> list[Event]:
    framer = Framer(SAMPLE_RATE, 1)
    return list(replay(engine, "bench", framer.feed(audio[:, None]) + framer.flush()))


def padded(audio: Audio, rng: np.random.Generator) -> Audio:
    return np.concatenate([corpus.hush(0.5, rng), audio, corpus.hush(1.5, rng)])


def of_type(events: Sequence[Event], kind: str) -> list:
    return [event for event in events if event.type == kind]


def text_of(events: Sequence[Event]) -> str:
    return " ".join(event.text for event in of_type(events, "transcript"))


def woken(call: Audio, command: Audio, pause_seconds: float, rng: np.random.Generator) -> Audio:
    """Two recordings as one speaker's: the call is brought to the command's level."""
    return np.concatenate([corpus.at_level_of(call, command), corpus.hush(pause_seconds, rng), command])


@dataclass(frozen=True)
class Heard:
    """A message, timed like the audio: in seconds from the start of the stream."""

    event: dict
    at: float


@dataclass(frozen=True)
class Turn:
    speech_end: float
    heard: list[Heard]

    def of_type(self, kind: str) -> list[Heard]:
        return [one for one in self.heard if one.event["type"] == kind]

    @property
    def text(self) -> str:
        return " ".join(one.event["text"] for one in self.of_type("transcript"))

    def latency(self, kind: str) -> float:
        """Infinite if there was no such message, so that a miss cannot improve a figure."""
        return max((one.at - self.speech_end for one in self.of_type(kind)), default=np.inf)


@dataclass
class Live:
    process: subprocess.Popen
    subscriber: rigs.Subscriber
    played: Audio

    def play(self, clips: Sequence[Audio], gap_seconds: float = 1.7) -> list[Turn]:
        """Each clip ends with its last sample of speech."""
        rng = np.random.default_rng(0)
        pieces = [piece for clip in clips for piece in (corpus.hush(0.3, rng), clip, corpus.hush(gap_seconds, rng))]
        edges = [0, *(seconds(edge) for edge in np.cumsum(list(map(len, pieces))))]
        self.played = from_pcm(to_pcm(np.concatenate(pieces)))
        began = self.stream(self.played)
        heard = [Heard(one.event, one.at - began) for one in self.subscriber.messages if "end" in one.event]
        return [
            Turn(end, [one for one in heard if start <= one.event["end"] < next_start])
            for start, end, next_start in zip(edges[::3], edges[2::3], edges[3::3], strict=False)
        ]

    def stream(self, audio: Audio, paced: bool = True) -> float:
        began = time.monotonic()
        for at in range(0, len(audio), FRAME):
            if paced:
                time.sleep(max(0, began + seconds(at + FRAME) - time.monotonic()))
            self.process.stdin.write(to_pcm(audio[at : at + FRAME]))
        return began

    def cpu_share(self, audio: Audio) -> float:
        """Of one core, while it hears this at real time."""
        process = psutil.Process(self.process.pid)
        before = sum(process.cpu_times()[:2])
        self.stream(audio)
        return (sum(process.cpu_times()[:2]) - before) / seconds(len(audio))


def resident_mb(process: subprocess.Popen) -> int:
    return psutil.Process(process.pid).memory_info().rss // 10**6


@contextmanager
def daemon(toml: str) -> Iterator[Live]:
    """`harken run` on stdin, with a subscriber on a real Mosquitto."""
    with tempfile.TemporaryDirectory() as folder, rigs.mosquitto(folder) as port, rigs.Subscriber(port) as subscriber:
        config = Path(folder) / "config.toml"
        config.write_text(toml)
        command = [rigs.HARKEN, "run", "--config", config, "--input", "-", "--mqtt", f"mqtt://127.0.0.1:{port}"]
        with rigs.running(command, stdin=subprocess.PIPE, bufsize=0) as process:
            subscriber.wait_for_status("online")
            yield Live(process, subscriber, np.zeros(samples(0), np.float32))
