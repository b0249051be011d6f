"""Many rooms on one machine, the nearest room, and satellites with a worker. All at real time, on a real Mosquitto."""

import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import cycle, islice, pairwise
from pathlib import Path

import numpy as np
import psutil
from matplotlib.figure import Figure

from agent.core.audio import Audio, samples, seconds, to_pcm
from benchmarks import corpus, harness, peers
from benchmarks.commands import coffee
from benchmarks.scoring import header, row, share
from tests import rigs
from tests.house import House, far_away, play

ORDERS = 32
ROOM_COUNTS = (16, 32, 48)
INTERVAL_SECONDS = 30
ROUNDS = 2
TALKING_SHARE = 4
TALK_DB = 15
LEAD_SECONDS = 2.5
TAIL_SECONDS = 2.0
NEAR_ORDERS = 50
PAIRS = 12
NOISE_DB = 30
MEMORY_ORDERS = 6
DELAY_CALLS = 10


@dataclass(frozen=True)
class Order:
    audio: Audio
    """The wake phrase and the order, to its last sample."""
    alone: Audio


@dataclass(frozen=True)
class Track:
    audio: Audio
    spans: list[tuple[float, float]]
    orders: list[Order]


def orders(args: Namespace, count: int) -> list[Order]:
    rng = np.random.default_rng(0)
    spoken = map(corpus.trimmed, corpus.clips("commands", args.part)[: round(count * args.scale)])
    calls = cycle(map(corpus.trimmed, corpus.wake_clips("jarvis", args.part)))
    return [Order(harness.woken(call, one, 0.2, rng), one) for call, one in zip(calls, spoken, strict=False)]


def in_a_row(scenes: Sequence[Audio]) -> tuple[Audio, list[tuple[float, float]]]:
    """Each scene has LEAD_SECONDS before its speech and TAIL_SECONDS after."""
    edges = [0, *map(seconds, np.cumsum(list(map(len, scenes))))]
    return np.concatenate(scenes), [(a + LEAD_SECONDS, b - TAIL_SECONDS) for a, b in pairwise(edges)]


@contextmanager
def house() -> Iterator[tuple[House, rigs.Subscriber, Path]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        rigs.mosquitto(folder) as port,
        rigs.Subscriber(port) as subscriber,
        House(folder, port, subscriber) as daemons,
    ):
        yield daemons, subscriber, Path(folder)


def in_one_daemon(sounds: Sequence[Audio], toml: str = harness.ENGLISH) -> tuple[rigs.Subscriber, int]:
    """The rooms are named by their numbers. Also gives the most memory that it took."""
    with house() as (daemons, subscriber, folder):
        for number, audio in enumerate(sounds):
            rigs.write_wav(folder / f"{number}.wav", to_pcm(audio))
        process = daemons.daemon({str(number): folder / f"{number}.wav" for number in range(len(sounds))}, toml)
        memory = 0
        while process.poll() is None:
            memory = max(memory, harness.resident_mb(process))
            time.sleep(1)
        return subscriber, memory


def during(subscriber: rigs.Subscriber, kind: str, span: tuple[float, float]) -> list[rigs.Received]:
    return [one for one in subscriber.of_type(kind) if span[0] - 1 < one.event["end"] < span[1] + TAIL_SECONDS]


def latencies(subscriber: rigs.Subscriber, room: str, spans: Sequence[tuple[float, float]]) -> list[float]:
    """To the subscriber. A room's stream began no later than its first state, or than any transcript implies."""
    offset = time.time() - time.monotonic()
    own = [message.event for message in subscriber.messages if message.event.get("source") == room]
    began = min(
        datetime.fromisoformat(event["time"]).timestamp() - event.get("end", 0) - event.get("latency_ms", 0) / 1000
        for event in own
        if event["type"] in ("state", "transcript")
    )
    heard = [[m.at for m in during(subscriber, "transcript", span) if m.event["source"] == room] for span in spans]
    return [max(times, default=np.inf) + offset - began - span[1] for times, span in zip(heard, spans, strict=True)]


def tracks(args: Namespace, count: int) -> list[Track]:
    """Each room has an order every 30 s, at a moment of its own. A quarter of the rooms have talk all the time."""
    rng, pool = np.random.default_rng(0), cycle(orders(args, ORDERS))
    talkers = map(corpus.trimmed, cycle(corpus.clips("read_en", args.part)))
    length = samples(LEAD_SECONDS + (ROUNDS + 0.3) * INTERVAL_SECONDS)
    made = []
    for number in range(count):
        own, audio = list(islice(pool, ROUNDS)), corpus.hush(seconds(length), rng)
        starts = LEAD_SECONDS + rng.uniform(0, INTERVAL_SECONDS) + INTERVAL_SECONDS * np.arange(ROUNDS)
        for start, order in zip(starts, own, strict=True):
            audio[samples(start) :][: len(order.audio)] += corpus.at_level_of(order.audio, own[0].audio)
        if number % TALKING_SHARE == TALKING_SHARE - 1:
            talk = np.concatenate([corpus.at_level_of(clip, own[0].audio) for clip in islice(talkers, 12)])
            audio = corpus.mix(audio, talk, TALK_DB, rng)
        spans = [(start, start + seconds(len(order.audio))) for start, order in zip(starts, own, strict=True)]
        made.append(Track(audio, spans, own))
    return made


def peer_latencies(peer: peers.Wyoming, rooms: Sequence[Track]) -> list[float]:
    """It is sent each order alone, when Home Assistant would have finished sending it, and none of the talk."""
    rng, began = np.random.default_rng(0), time.monotonic()

    def ask(end: float, audio: Audio) -> float:
        time.sleep(max(0, began + end - time.monotonic()))
        return peer.transcribe(audio).latency

    ends = [end for room in rooms for _, end in room.spans]
    sent = [
        np.concatenate([corpus.hush(0.3, rng), order.alone, corpus.hush(peers.SILENCE_WAIT_SECONDS, rng)])
        for room in rooms
        for order in room.orders
    ]
    with ThreadPoolExecutor(len(ends)) as threads:
        return list(threads.map(ask, ends, sent))


def many_rooms(args: Namespace) -> None:
    """One room hears the scenes of sixteen, one after another."""
    sixteen = tracks(args, 16)
    scenes = [
        room.audio[samples(start - LEAD_SECONDS) : samples(end + TAIL_SECONDS)]
        for room in sixteen
        for start, end in room.spans
    ]
    audio, spans = in_a_row(scenes)
    loads = {1: [Track(audio, spans, [order for room in sixteen for order in room.orders])]}
    loads |= {count: tracks(args, count) for count in ROOM_COUNTS}
    header("Rooms", "Answered", "Median", "p95", "Memory", "Peer, median", "Peer, p95")
    curves: dict[str, list[float]] = {"Harken": [], "wyoming-faster-whisper": []}
    answered = []
    with peers.wyoming_faster_whisper() as peer:
        peer.transcribe(sixteen[0].orders[0].alone)
        for count, rooms in loads.items():
            subscriber, memory = in_one_daemon([room.audio for room in rooms])
            ours = np.concatenate([latencies(subscriber, str(at), room.spans) for at, room in enumerate(rooms)])
            # Alone, the peer need not sit through the silence between orders.
            theirs = (
                [peer.transcribe(o.alone).latency for o in rooms[0].orders]
                if count == 1
                else peer_latencies(peer, rooms)
            )
            figures = [*np.percentile(ours[np.isfinite(ours)], [50, 95]), *np.percentile(theirs, [50, 95])]
            median, p95, *of_peer = (f"{figure:.2f} s" for figure in figures)
            row(count, f"{np.isfinite(ours).sum()} of {len(ours)}", median, p95, f"{memory} MB", *of_peer)
            answered.append(np.isfinite(ours).mean())
            for curve, figure in zip(curves.values(), figures[1::2], strict=True):
                curve.append(figure)
    if args.part == "test":
        plot_rooms(list(loads), curves, answered)


def plot_rooms(counts: Sequence[int], curves: dict[str, list[float]], answered: Sequence[float]) -> None:
    figure = Figure((6.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        axes.plot(counts, curve, "o-", label=name)
    # Harken rejects what would be late, which flatters its curve.
    for count, latency, part in zip(counts, curves["Harken"], answered, strict=True):
        if part < 1:
            axes.annotate(f"{part:.0%} answered", (count, latency), (0, -16), textcoords="offset points", ha="right")
    axes.set(xlabel="Rooms, each with an order every 30 s", ylabel="End of speech to text, p95 (s)", yscale="log")
    axes.set_yticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
    axes.set_xticks(counts)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(harness.PLOTS / "rooms.png", dpi=110)


def near_and_far(args: Namespace) -> tuple[list[Audio], list[tuple[float, float]], list[list[str]]]:
    """Three rooms' audio, the spans of the scenes, and the rooms that should act in each."""
    rng, noises = np.random.default_rng(0), corpus.room_noises(args.part)
    echoes = [clip.audio() for clip in corpus.every_clip("rir")]
    spoken = [order.audio for order in orders(args, NEAR_ORDERS + 2 * PAIRS)]
    singles = round(NEAR_ORDERS * args.scale)
    groups = [[one] for one in spoken[:singles]] + list(zip(spoken[singles::2], spoken[singles + 1 :: 2], strict=False))

    def far(voice: Audio, quieter_db: tuple[int, int]) -> Audio:
        wet = corpus.echoed(voice, echoes[rng.integers(len(echoes))])
        return corpus.at_level_of(wet, voice) * 10 ** (-rng.uniform(*quieter_db) / 20)

    scenes, wanted = [], []
    for number, group in enumerate(groups):
        length = max(map(len, group)) + samples(TAIL_SECONDS)
        voices = [np.pad(corpus.at_level_of(v, spoken[0]), (samples(LEAD_SECONDS), length - len(v))) for v in group]
        near = [(number + at) % 3 for at in range(len(voices))]
        # Two callers are out of each other's room; one is heard well in all three.
        quieter_db = (6, 15) if len(voices) == 1 else (20, 30)
        rooms = [
            sum(voice if room == own else far(voice, quieter_db) for voice, own in zip(voices, near, strict=True))
            + corpus.mix(voices[0], noises[room % 2], NOISE_DB, rng)
            - voices[0]
            for room in range(3)
        ]
        scenes.append(rooms)
        wanted.append(sorted(map(str, near)))
    rows = [in_a_row([scene[room] for scene in scenes]) for room in range(3)]
    return [audio for audio, _ in rows], rows[0][1], wanted


def nearest(args: Namespace, apart: bool) -> None:
    sounds, spans, wanted = near_and_far(args)
    if apart:
        with house() as (daemons, subscriber, _):
            processes = [daemons.daemon({str(room): "-"}, coffee()) for room in range(3)]
            daemons.wait_until_online()
            play(dict(zip(processes, sounds, strict=True)))
    else:
        subscriber, _ = in_one_daemon(sounds, coffee())
    for span, right in zip(spans, wanted, strict=True) if args.part == "tune" else ():
        kinds = ("wake", "transcript", "rejected", "intent")
        events = [message.event for kind in kinds for message in during(subscriber, kind, span)]
        if sorted(event["source"] for event in events) != sorted(3 * right):
            print(right, [(event["source"], event["type"], event.get("reason", "")) for event in events])
    header("Three daemons" if apart else "One daemon", "Callers", "Just the right rooms", "A wrong room")
    for kind in ("wake", "transcript", "intent"):
        got = [sorted(message.event["source"] for message in during(subscriber, kind, span)) for span in spans]
        for callers in (1, 2):
            pairs = [(rooms, right) for rooms, right in zip(got, wanted, strict=True) if len(right) == callers]
            row(kind, callers, share([a == b for a, b in pairs]), share([bool(set(a) - set(b)) for a, b in pairs]))


def satellite(args: Namespace) -> None:
    rng = np.random.default_rng(0)
    spoken = orders(args, ORDERS)
    audio, spans = in_a_row(
        [np.concatenate([corpus.hush(LEAD_SECONDS, rng), o.audio, corpus.hush(TAIL_SECONDS, rng)]) for o in spoken]
    )
    with house() as (daemons, subscriber, _):
        worker, device = daemons.worker(harness.ENGLISH), daemons.satellite("hall")
        daemons.wait_until_online()
        began = play({device: audio})
        memory = harness.resident_mb(worker)
    took = [max((m.at for m in during(subscriber, "transcript", s)), default=np.inf) - began - s[1] for s in spans]
    jobs, answers = ([m for m in subscriber.messages if m.topic.endswith(kind)] for kind in ("/job", "/answer"))
    busy_seconds = sum(answer.at - job.at for job, answer in zip(jobs, answers, strict=True)) / len(spoken)
    header("A satellite and a worker", "Result")
    row("Answered", share(np.isfinite(took)))
    row(
        "End of speech to text: median, p95",
        "{:.2f} s, {:.2f} s".format(*np.percentile(took, [50, 95], method="nearest")),
    )
    row("The worker's memory", f"{memory} MB")
    row("For each order: jobs, the worker's time", f"{len(jobs) / len(spoken):.2f}, {busy_seconds:.2f} s")
    row("Sent for each order", f"{sum(len(job.payload) for job in jobs) / len(spoken) / 1000:.0f} kB")


def satellite_memory(args: Namespace) -> None:
    """On a virtual microphone. The recorder counts for the pages that are its alone."""
    rng, spoken = np.random.default_rng(0), orders(args, MEMORY_ORDERS)
    with house() as (daemons, subscriber, folder), rigs.virtual_microphone(folder) as (env, _):
        daemons.worker(harness.ENGLISH)
        device = psutil.Process(daemons.daemon({"hall": "mic"}, "rooms.satellite = true", env).pid)
        daemons.wait_until_online()
        paths = [
            rigs.write_wav(folder / f"{at}.wav", to_pcm(harness.padded(o.audio, rng))) for at, o in enumerate(spoken)
        ]
        with rigs.playing(env, paths):
            for count in range(len(paths)):
                rigs.wait_for(lambda count=count: len(subscriber.of_type("transcript")) > count, "a transcript")
        recorder = sum(child.memory_full_info().uss for child in device.children()) // 10**6
        print(f"\nA satellite takes {harness.resident_mb(device)} MB, and its recorder {recorder} MB more.")


def wake_delay(args: Namespace) -> None:
    """The same calls, to a daemon alone and to one with a peer that hears them from afar."""
    rng = np.random.default_rng(0)
    calls = map(corpus.trimmed, corpus.wake_clips("jarvis", args.part)[: round(DELAY_CALLS * args.scale)])
    audio, spans = in_a_row(
        [np.concatenate([corpus.hush(LEAD_SECONDS, rng), c, corpus.hush(TAIL_SECONDS, rng)]) for c in calls]
    )
    delays = []
    for sounds in ([audio], [audio, far_away(audio)]):
        with house() as (daemons, subscriber, _):
            processes = [daemons.daemon({str(room): "-"}, harness.ENGLISH) for room in range(len(sounds))]
            daemons.wait_until_online()
            began = play(dict(zip(processes, sounds, strict=True)))
        delays.append([min((m.at for m in during(subscriber, "wake", s)), default=np.inf) - began for s in spans])
    added = 1000 * np.subtract(*reversed(delays))
    print(f"\nA peer delays `wake` by a median {np.median(added):.0f} ms, and {added.max():.0f} ms at most.")


SECTIONS = {
    "rooms": many_rooms,
    "nearest": lambda args: nearest(args, apart=False),
    "nearest-apart": lambda args: nearest(args, apart=True),
    "wake-delay": wake_delay,
    "satellite": satellite,
    "satellite-memory": satellite_memory,
}

if __name__ == "__main__":
    harness.run(__doc__, SECTIONS)
