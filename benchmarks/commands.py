"""Spoken commands to intents: how often right, how often wrong, and how soon."""

import json
from argparse import Namespace
from collections import Counter
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from agent.core.audio import samples, seconds
from benchmarks import corpus, harness, peers
from benchmarks.harness import ENGLISH, OPEN_MIC, hear, of_type, padded
from benchmarks.scoring import header, row, share

RATIOS_DB = (6, 9, 12, 15, 18, 21, 24)
PUBLISHED = {"Picovoice Rhino": 97.6, "Dialogflow": 77.6}
"""Each is a mean over the same noise levels, from Picovoice's speech-to-intent benchmark."""
HOME = """
[intents.lists]
name = [
    { name = "bed light", domain = "light" }, { name = "standing light", domain = "light" },
    { name = "front door", domain = "lock" }, { name = "garage door", domain = "cover" },
    { name = "mood lighting", domain = "scene" }, { name = "party time", domain = "script" },
    { name = "shopping list", domain = "todo" }, { name = "TV", domain = "media_player" },
    { name = "outdoor humidity", domain = "sensor" }, { name = "EcoBee", domain = "climate" },
    { name = "New York", domain = "weather" },
]
area = ["kitchen", "office"]
"""


def coffee() -> str:
    return f"{ENGLISH}intents.paths = [{json.dumps(str(corpus.root() / 'commands/coffee_sentences.yaml'))}]\n"


def verdict(order: corpus.Clip, events: list) -> str:
    wanted = json.loads(order.label)
    if intents := of_type(events, "intent"):
        return "right" if [(i.name, i.slots) for i in intents] == [(wanted["intent"], wanted["slots"])] else "wrong"
    return "none"


def orders(args: Namespace) -> None:
    """Each order is heard once for each unit of --scale, at a noise level that rotates."""
    rng = np.random.default_rng(0)
    engine = harness.engine_for(coffee() + OPEN_MIC)
    clips, noises = corpus.clips("commands", args.part), corpus.room_noises(args.part)
    counts = {ratio: Counter() for ratio in RATIOS_DB}
    for index in range(round(len(clips) * args.scale)):
        clip, ratio = clips[index % len(clips)], RATIOS_DB[index % len(RATIOS_DB)]
        events = hear(engine, corpus.mix(clip.audio(), noises[(index + index // len(clips)) % 2], ratio, rng))
        counts[ratio][result := verdict(clip, events)] += 1
        if result != "right" and args.part == "tune":
            print(ratio, result, clip.label, [event.model_dump(include={"type", "text", "reason"}) for event in events])
    header("Noise", "Orders", "Every slot right", "Acts wrongly")
    for name, count in {**{f"{r} dB": c for r, c in counts.items()}, "All": sum(counts.values(), Counter())}.items():
        row(name, count.total(), f"{count['right'] / count.total():.1%}", count["wrong"])
    if args.part == "test":
        _plot([100 * count["right"] / count.total() for count in counts.values()])


def _plot(accuracies: list[float]) -> None:
    figure = Figure((6.5, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(RATIOS_DB, accuracies, "o-", label="Harken")
    for index, (name, accuracy) in enumerate(PUBLISHED.items(), 1):
        axes.axhline(accuracy, color=f"C{index}", linestyle="--", label=f"{name}, published mean")
    axes.set(
        xlabel="Speech over noise (dB)", ylabel="Orders with every slot right (%)", ylim=(70, 101), xticks=RATIOS_DB
    )
    axes.legend(loc="center right", fontsize=8)
    figure.savefig(harness.PLOTS / "commands.png", dpi=110)


def home(_args: Namespace) -> None:
    engine = harness.engine_for(ENGLISH + OPEN_MIC + HOME)
    header("home/", "Result")
    right = []
    for clip in corpus.every_clip("home"):
        events = hear(engine, clip.audio())
        got = [(intent.name, intent.slots) for intent in of_type(events, "intent")]
        wanted = engine.grammar.matcher.match(clip.text, "en", engine.config.first_room)
        if not hasattr(wanted, "slots"):
            row(f"{clip.path.stem}, which no sentence covers", got or "no intent")
            continue
        right.append(got == [(wanted.name, wanted.slots)])
        if not right[-1]:
            row(clip.path.stem, f"{harness.text_of(events)} {got}")
    row("The same intent as the written command gives", share(right))


def television(args: Namespace) -> None:
    rng = np.random.default_rng(0)
    engine = harness.engine_for(coffee())
    calls = cycle(map(corpus.trimmed, corpus.wake_clips("jarvis", args.part)))
    talk = np.concatenate([corpus.trimmed(clip) for clip in corpus.clips("read_en", args.part)[:40]])
    header("Another talker", "Right", "Right within 1.5 s", "Acts wrongly")
    for ratio, count in ((15, 50), (10, 20), (5, 20)):
        results = []
        for clip in corpus.clips("commands", args.part)[: round(count * args.scale)]:
            speech = harness.woken(next(calls), corpus.trimmed(clip), rng.choice([0.1, 0.4, 0.8]), rng)
            speech = np.concatenate([corpus.hush(3, rng), speech])
            events = hear(engine, corpus.mix(np.pad(speech, (0, samples(4))), talk, ratio, rng))
            # Replay adds all of the decoding to the pause, where live audio hides some in it.
            ends = [event.end + event.latency_ms / 1000 for event in of_type(events, "transcript")]
            results.append((verdict(clip, events), max(ends, default=np.inf) - seconds(len(speech))))
            if results[-1][0] != "right" and args.part == "tune":
                print(
                    ratio,
                    clip.label,
                    seconds(len(speech)),
                    [e.model_dump(include={"type", "text", "end"}) for e in events],
                )
        row(
            f"{ratio} dB quieter",
            share([result == "right" for result, _ in results]),
            share([result == "right" and late <= 1.5 for result, late in results]),
            sum(result == "wrong" for result, _ in results),
        )


def prompted(args: Namespace) -> None:
    """The coffee templates put whole orders in Whisper's prompt, which it could read back from other sound."""
    rng, engine = np.random.default_rng(0), harness.engine_for(coffee() + OPEN_MIC)
    noises, talk = corpus.room_noises(args.part), corpus.clips("read_en_untranscribed", args.part)
    header("With the coffee templates", "Give an intent")
    for name, sounds in {
        "Noise and music": list(corpus.noises(args.part).values()),
        "3 s of talk, 3 dB above noise": [
            corpus.mix(harness.padded(corpus.trimmed(clip)[: samples(3)], rng), noise, 3, rng)
            for clip, noise in zip(talk, cycle(noises))
        ],
    }.items():
        row(name, share([of_type(hear(engine, audio), "intent") for audio in sounds]))


def talk(args: Namespace) -> None:
    engine = harness.engine_for(ENGLISH + OPEN_MIC + HOME)
    heard_seconds, intents = 0.0, []
    for clip in corpus.clips("read_en", args.part):
        if heard_seconds < 3600 * args.scale:
            heard_seconds += clip.seconds
            intents += [(event.name, event.text) for event in of_type(hear(engine, clip.audio()), "intent")]
    print(f"\nIntents from {heard_seconds / 60:.0f} min of read speech, open microphone: {len(intents)} {intents}")


def breaths(args: Namespace) -> None:
    rng = np.random.default_rng(0)
    engine = harness.engine_for(coffee() + OPEN_MIC)
    clips = corpus.clips("commands", args.part)
    finished = [clip for clip in clips if {"milkAmount", "sugarAmount"} <= set(json.loads(clip.label)["slots"])]
    early = []
    for clip, other in zip(finished[: round(30 * args.scale)], map(corpus.Clip.audio, clips), strict=False):
        more = other[corpus.speech_span(other)[0] :][: samples(1)]
        order = corpus.trimmed(clip)
        audio = np.concatenate([order, corpus.hush(0.35, rng), corpus.at_level_of(more, order), corpus.hush(1.5, rng)])
        early.append(any(samples(intent.end - 0.35) < len(order) for intent in of_type(hear(engine, audio), "intent")))
    print(f"\nFinished commands that act although speech resumes 0.35 s later: {share(early)}")


def latency(_args: Namespace) -> None:
    rng = np.random.default_rng(0)
    engine = harness.engine_for(ENGLISH + OPEN_MIC + HOME)
    matcher = engine.grammar.matcher
    clips = [
        c
        for c in corpus.every_clip("home")
        if getattr(matcher.match(c.text, "en", engine.config.first_room), "finished", False)
    ]
    speech = list(map(corpus.trimmed, clips))
    with harness.daemon(ENGLISH + OPEN_MIC + HOME) as live:
        ours = [turn.latency("intent") for turn in live.play(speech)]
    with peers.wyoming_faster_whisper() as peer:
        theirs = [peer.transcribe(padded(audio, rng)).latency for audio in [speech[0], *speech]][1:]
    header(f"{len(clips)} finished commands", "Median", "p90")
    for name, latencies in {"Harken, to the intent": ours, "wyoming-faster-whisper, to the text": theirs}.items():
        row(name, *(f"{value:.3f} s" for value in np.percentile(latencies, [50, 90], method="nearest")))


SECTIONS = {
    "orders": orders,
    "home": home,
    "television": television,
    "talk": talk,
    "prompted": prompted,
    "breaths": breaths,
    "latency": latency,
}

if __name__ == "__main__":
    harness.run(__doc__, SECTIONS)
