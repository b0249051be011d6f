"""From the last sample of speech to the subscriber's message, beside the peers."""

import time
from argparse import Namespace
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from agent.core.audio import Audio, samples
from agent.models.whisper import Cue, Padding
from agent.pipeline.transcriber import FEW_WORDS
from benchmarks import corpus, harness, peers, scoring
from benchmarks.harness import ENGLISH, OPEN_MIC, Turn
from benchmarks.scoring import header, row

ORDERS = 40
SENTENCES = 10
SENTENCE_SECONDS = (14, 16.5)


def measure(args: Namespace, peer: peers.Wyoming) -> None:
    rng = np.random.default_rng(0)
    orders = corpus.clips("commands", args.part)[: round(ORDERS * args.scale)]
    shortest, longest = SENTENCE_SECONDS
    sentences = [clip for clip in corpus.clips("read_en", args.part) if shortest <= clip.seconds <= longest]
    sentences = sentences[: round(SENTENCES * args.scale)]
    speech = [corpus.trimmed(clip) for clip in [*orders, *sentences]]
    calls = map(corpus.trimmed, corpus.wake_clips("jarvis", args.part))
    spoken = [harness.woken(call, order, 0.2, rng) for call, order in zip(calls, speech[: len(orders)], strict=False)]

    with harness.daemon(ENGLISH) as live:
        order_turns = live.play(spoken)
        order_stream, memory = live.played, harness.resident_mb(live.process)
    with harness.daemon(ENGLISH + OPEN_MIC) as live:
        turns = order_turns + live.play(speech[len(orders) :])
        memory = max(memory, harness.resident_mb(live.process))
    results = {"Harken": ([turn.latency("transcript") for turn in turns], [turn.text for turn in turns])}

    # A peer gets what Home Assistant would send: no wake phrase, and the silence that it waited for.
    sent = [
        np.concatenate([corpus.hush(0.3, rng), clip, corpus.hush(peers.SILENCE_WAIT_SECONDS, rng)]) for clip in speech
    ]
    cpp = peers.WhisperCpp()
    for name, transcribe in {
        "wyoming-faster-whisper": peer.transcribe,
        "whisper.cpp, audio_ctx 768": lambda audio: cpp.transcribe(audio, 768),
        "whisper.cpp, audio_ctx fitted": lambda audio: cpp.transcribe(audio, 0),
    }.items():
        transcribe(sent[0])
        answers = list(map(transcribe, sent))
        results[name] = ([answer.latency for answer in answers], [answer.text for answer in answers])

    header("", f"Median, {len(orders)} orders", f"p95, with {len(sentences)} sentences", "WER, orders", "WER, all")
    points = {}
    for name, (latencies, texts) in results.items():
        references = [*map(scoring.order_reference, orders, texts), *(clip.text for clip in sentences)]
        median, p95 = np.median(latencies[: len(orders)]), np.percentile(latencies, 95, method="nearest")
        on_orders = scoring.word_error_rate(references[: len(orders)], texts[: len(orders)])
        points[name] = (median, on_orders)
        row(
            name,
            f"{median:.2f} s",
            f"{p95:.2f} s",
            f"{on_orders:.1%}",
            f"{scoring.word_error_rate(references, texts):.1%}",
        )
    print(f"\nResident memory: Harken {memory} MB, wyoming-faster-whisper {harness.resident_mb(peer.process)} MB")
    _partials_and_replay(order_turns, order_stream)
    _stages(order_turns, speech[: len(orders)])
    if args.part == "test":
        _plot(points)


def _partials_and_replay(turns: Sequence[Turn], stream: Audio) -> None:
    """Word times are model-labelled, by a replay of the same stream."""
    replayed = harness.of_type(
        harness.hear(harness.engine_for(ENGLISH + "speech.word_timestamps = true"), stream), "transcript"
    )
    live = [one.event["text"] for turn in turns for one in turn.of_type("transcript")]
    print(f"Live finals that replay repeats: {scoring.share([text in [t.text for t in replayed] for text in live])}")
    delays = []
    for turn in turns:
        shown = [(len(one.event["text"].split()), one.at) for one in turn.heard if "text" in one.event]
        words = [word for event in replayed if abs(event.end - turn.speech_end) < 1 for word in event.words]
        for count, word in enumerate(words, 1):
            delays.append(min((at for length, at in shown if length >= count), default=np.inf) - word.start)
    print(f"From the start of a word to its first partial: median {np.median(delays):.2f} s")


def _stages(turns: Sequence[Turn], orders: Sequence[Audio]) -> None:
    finals = [(turn, turn.of_type("transcript")[-1]) for turn in turns if turn.text]
    stages = {
        "Voice detector: true end to detected end": [one.event["end"] - turn.speech_end for turn, one in finals],
        "Pause, and decoding that outlasts it": [one.event["latency_ms"] / 1000 for _, one in finals],
        "Input, MQTT and broker": [one.at - one.event["end"] - one.event["latency_ms"] / 1000 for _, one in finals],
    }
    engine = harness.engine_for(ENGLISH + OPEN_MIC)
    engine.warm_up()
    for order in orders:
        audio, marks = np.pad(order, samples(0.2)), [time.monotonic()]
        window = engine.recognizer.hear(audio)
        marks.append(time.monotonic())
        draft = engine.recognizer.draft(window, Cue("en"))
        marks.append(time.monotonic())
        engine.grammar.matcher.match(draft.decode.text, "en")
        marks.append(time.monotonic())
        engine.recognizer.second_look(
            audio, draft, draft.cue, Padding.ROOMY if len(order) < FEW_WORDS else Padding.SHORT
        )
        marks.append(time.monotonic())
        for name, took in zip(("encode", "decode", "match", "second look, if needed"), np.diff(marks), strict=True):
            stages.setdefault(f"Inside the pause: {name}", []).append(took)
    header("Stage", "Median")
    for name, times in stages.items():
        row(name, f"{1000 * np.median(times):.0f} ms")


def _plot(points: dict[str, tuple[float, float]]) -> None:
    figure = Figure((6.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, (latency, errors) in points.items():
        axes.scatter(latency, 100 * errors, s=70, label=name)
    axes.set(xlabel="End of speech to text, median (s)", ylabel="Word errors on orders (%)")
    axes.set(xlim=(0, None), ylim=(0, 1.15 * 100 * max(errors for _, errors in points.values())))
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left", fontsize=8)
    figure.savefig(harness.PLOTS / "latency.png", dpi=110)
