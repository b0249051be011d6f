"""Missed and false wakes, keywords, CPU and delay, beside openWakeWord and microWakeWord."""

import json
import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import pymicro_wakeword as micro
import pyopen_wakeword as oww
from matplotlib.figure import Figure

from agent.config import Config
from agent.core.audio import FRAME, Audio, samples, seconds, to_pcm
from agent.core.pace import CLOSING_FRAMES
from agent.core.phrases import syllables
from agent.core.words import letters
from agent.io.files import read_file
from agent.pipeline.calls import CallWatcher
from agent.pipeline.place import Place
from agent.pipeline.satellite import STRICT_PROBABILITY, satellite_ears
from agent.pipeline.spotter import Spotter
from benchmarks import corpus, harness
from benchmarks.cnn import TEN_WORDS, WAKE_PHRASES
from benchmarks.harness import ENGLISH, hear, of_type
from benchmarks.scoring import header, row, share
from benchmarks.synthesise import VOICES, load_voice, say

NOISE_DB = 10
PHRASE_SYLLABLES = 4
CHUNK = 1280
NEGATIONS = ("Don't", "Do not", "Please don't", "You must never")
PEER_THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.97)


def engine_for(phrases: tuple[str, ...], typed: bool) -> harness.Engine:
    engine = harness.engine_for(f"{ENGLISH}intents.builtin = false\nwake.phrases = {json.dumps(phrases)}")
    if typed:
        engine.phrases = [replace(phrase, label=None) for phrase in engine.phrases]
    return engine


def noisy_calls(phrase: str, args: Namespace) -> list[Audio]:
    rng = np.random.default_rng(0)
    clips, noises = corpus.wake_clips(phrase, args.part), corpus.room_noises(args.part)
    return [
        corpus.mix(np.pad(corpus.trimmed(clip), (samples(1), samples(0.7))), noises[index % 2], NOISE_DB, rng)
        for index, clip in enumerate(clips[: round(len(clips) * args.scale)])
    ]


def misses(args: Namespace) -> None:
    header(f"Missed at {NOISE_DB} dB", "With the CNN", "Typed: no CNN")
    totals = [[], []]
    for phrase in WAKE_PHRASES:
        calls = noisy_calls(phrase, args)
        missed = [
            [not of_type(hear(e, call), "wake") for call in calls]
            for e in (engine_for((phrase,), t) for t in (False, True))
        ]
        totals = [total + more for total, more in zip(totals, missed, strict=True)]
        row(phrase, *map(share, missed))
    row("All", *map(share, totals))


def amid_talk(args: Namespace) -> None:
    rng = np.random.default_rng(0)
    talk = list(map(corpus.trimmed, corpus.clips("read_en_untranscribed", args.part)[:20]))
    header("Missed straight after other talk", "With the CNN", "Typed: no CNN")
    for phrase in WAKE_PHRASES:
        calls = map(corpus.trimmed, corpus.wake_clips(phrase, args.part)[: round(20 * args.scale)])
        audio = [
            np.concatenate([other[: samples(2)], harness.woken(call, other, 0.05, rng)[: len(call) + samples(0.6)]])
            for call, other in zip(calls, talk, strict=False)
        ]
        engines = [engine_for((phrase,), typed) for typed in (False, True)]
        row(phrase, *(share([not of_type(hear(engine, one), "wake") for one in audio]) for engine in engines))


def languages(args: Namespace) -> None:
    """The phrase is how a recorded sentence opens, so the rest follows in the same breath; or it is synthetic."""
    rng, noises = np.random.default_rng(0), corpus.room_noises(args.part)

    def wakes(phrase: str, language: str, sounds: list[Audio]) -> list[bool]:
        engine = harness.engine_for(f'speech.languages = ["{language}"]\nwake.phrases = ["{phrase}"]')
        noisy = (corpus.mix(np.pad(one, samples(1)), noises[rng.integers(2)], NOISE_DB, rng) for one in sounds)
        return [bool(of_type(hear(engine, audio), "wake")) for audio in noisy]

    header("Typed phrases", "Missed", "Other sentences that wake it", "Missed, synthetic")
    # The plain "cmn" voice spells the characters out in pinyin, and reads that as English: "ni three hao three".
    for language, voice, made_up in (("ko", "ko", "헤이 누리"), ("zh", "cmn-latn-pinyin", "你好小智")):
        clips = corpus.clips(f"read_{language}", args.part)[: round(20 * args.scale)]
        sounds, missed, false = [clip.audio() for clip in clips], [], []
        for at, clip in enumerate(clips):
            words = clip.text.split() if language == "ko" else letters(clip.text)
            openings = accumulate(words, lambda a, b, space=" " * (language == "ko"): a + space + b)
            phrase = next(opening for opening in openings if syllables(opening) >= PHRASE_SYLLABLES)
            others = [one for c, one in zip(clips, sounds, strict=True) if letters(phrase) not in letters(c.text)]
            woke, *by_others = wakes(phrase, language, [sounds[at], *(others[at:] + others[:at])[:3]])
            missed, false = [*missed, not woke], false + by_others
        spoken = [_espeak(made_up, voice, pace, pitch) for pace in (130, 150, 170) for pitch in (30, 50, 70)]
        row(language, share(missed), share(false), share([not woke for woke in wakes(made_up, language, spoken)]))


def _espeak(text: str, voice: str, pace: int, pitch: int) -> Audio:
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["espeak-ng", "-v", voice, "-s", str(pace), "-p", str(pitch), "-w", file.name, text], check=True)
        return read_file(Path(file.name))


def other_sound(args: Namespace, hours: float = np.inf) -> list[Audio]:
    """All held-back speech, music and noise, or a fair sample of it."""
    clips = [
        clip
        for name in ("read_en", "read_en_untranscribed", "commands", "read_zh", "read_ko")
        for clip in corpus.clips(name, args.part)
    ]
    clips = [clip for clip in clips if not any(phrase in clip.text.lower() for phrase in WAKE_PHRASES)]
    sounds = [*(clip.audio() for clip in clips), *corpus.noises(args.part).values()]
    sounds = [sounds[at] for at in np.random.default_rng(0).permutation(len(sounds))]
    totals = np.cumsum([seconds(len(audio)) / 3600 for audio in sounds])
    return [audio for audio, total in zip(sounds, totals, strict=True) if total <= min(hours, totals[-1] * args.scale)]


def satellite(args: Namespace) -> None:
    """A satellite has only the CNN, and sends audio on its word."""
    ears = satellite_ears(Config.model_validate({"wake": {"phrases": WAKE_PHRASES}}))

    def calls_in(audio: Audio) -> list[str]:
        place, vad, heard = Place("bench", "bench", ears, "en"), ears.vad.stream(), []
        spotter, watcher = Spotter(place), CallWatcher(place, STRICT_PROBABILITY)
        for frame in np.pad(audio, (0, CLOSING_FRAMES * FRAME - len(audio) % FRAME)).reshape(-1, FRAME):
            place.tape.record(frame, sound := vad.feed(frame))
            spotter.feed(sound, wanted=True)
            heard += [call.phrase.text] if (call := watcher.check(spotter)) else []
        return heard

    missed = [phrase not in calls_in(call) for phrase in WAKE_PHRASES for call in noisy_calls(phrase, args)]
    sounds = other_sound(args)
    woke = [phrase for audio in sounds for phrase in calls_in(audio)]
    print(f"\nA satellite misses {share(missed)}. False wakes in {hours_of(sounds):.2f} h: {len(woke)} {woke}")


def hours_of(sounds: list[Audio]) -> float:
    return seconds(sum(map(len, sounds))) / 3600


def _false_wakes(typed: bool) -> Callable[[Namespace], None]:
    def measure(args: Namespace) -> None:
        sounds, engine = other_sound(args), engine_for(WAKE_PHRASES, typed)
        phrases, woke = engine.phrases, []
        for index, audio in enumerate(sounds):
            # Typed phrases take turns, as each one costs Whisper's time.
            engine.phrases = [phrases[index % len(phrases)]] if typed else phrases
            woke += [event.phrase for event in of_type(hear(engine, audio), "wake")]
        listening_for = "one typed phrase" if typed else "four shipped phrases"
        print(f"\nFalse wakes, {listening_for}, {hours_of(sounds):.2f} h: {len(woke)} {woke}")

    return measure


def peers(args: Namespace) -> None:
    """On "alexa", the one phrase that all three ship."""
    calls, sounds = noisy_calls("alexa", args), other_sound(args, hours=0.5)
    curves = {}
    for name, peak in {"openWakeWord": _open_wake_word(), "microWakeWord": _micro_wake_word()}.items():
        on_calls, on_other = np.array(list(map(peak, calls))), np.array(list(map(peak, sounds)))
        curves[name] = [(int((on_other >= t).sum()), 100 * np.mean(on_calls < t)) for t in PEER_THRESHOLDS]
    engine = engine_for(("alexa",), typed=False)
    missed = np.mean([not of_type(hear(engine, call), "wake") for call in calls])
    curves["Harken"] = [(sum(bool(of_type(hear(engine, audio), "wake")) for audio in sounds), 100 * missed)]
    header(f"{len(calls)} calls, {hours_of(sounds):.1f} h", f"False wakes and misses, at thresholds {PEER_THRESHOLDS}")
    figure = Figure((6.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        row(name, ", ".join(f"{false} and {missed:.1f}%" for false, missed in curve))
        axes.plot(*zip(*curve, strict=True), "o-", label=name, clip_on=False)
    axes.set(xlabel=f"False wakes in {hours_of(sounds):.1f} h", ylabel='Missed "alexa" (%)', ylim=(0, None))
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.legend()
    if args.part == "test":
        figure.savefig(harness.PLOTS / "wake.png", dpi=110)


def _chunks(audio: Audio) -> list[bytes]:
    """After enough quiet to fill a peer's window."""
    audio = np.concatenate([corpus.hush(1.5, np.random.default_rng(0)), audio])
    return [to_pcm(audio[at : at + CHUNK]) for at in range(0, len(audio), CHUNK)]


def _open_wake_word() -> Callable[[Audio], float]:
    features, model = oww.OpenWakeWordFeatures.from_builtin(), oww.OpenWakeWord.from_builtin(oww.Model.ALEXA)

    def peak(audio: Audio) -> float:
        features.reset(), model.reset()
        embeddings = (one for chunk in _chunks(audio) for one in features.process_streaming(chunk))
        return max((score for one in embeddings for score in model.process_streaming(one)), default=0)

    return peak


def _micro_wake_word() -> Callable[[Audio], float]:
    features, model = micro.MicroWakeWordFeatures(), micro.MicroWakeWord.from_builtin(micro.Model.ALEXA)

    def peak(audio: Audio) -> float:
        features.reset(), model.reset()
        frames = (one for chunk in _chunks(audio) for one in features.process_streaming(chunk))
        return max((model.process_streaming_prob(one) or 0 for one in frames), default=0)

    return peak


def keywords(args: Namespace) -> None:
    rng = np.random.default_rng(0)
    engine = harness.engine_for(f"{ENGLISH}keywords.words = {json.dumps(TEN_WORDS)}")
    every, noises = corpus.clips("keywords", args.part), corpus.room_noises(args.part)
    ten = [clip for clip in every if clip.label in TEN_WORDS][: round(425 * args.scale)]
    others = [clip for clip in every if clip.label not in TEN_WORDS][: round(150 * args.scale)]

    def words(audio: Audio) -> list[str]:
        return [event.word for event in of_type(hear(engine, audio), "keyword")]

    def in_noise(audio: Audio) -> Audio:
        return corpus.mix(np.pad(audio, samples(0.5)), noises[rng.integers(2)], NOISE_DB, rng)

    header("Ten keywords", "Right, once", "Another word")
    for name, prepare in {"As recorded": lambda audio: audio, f"In noise at {NOISE_DB} dB": in_noise}.items():
        heard = [(words(prepare(clip.audio())), [clip.label]) for clip in ten]
        row(
            name,
            share([got == wanted for got, wanted in heard]),
            share([got and got != wanted for got, wanted in heard]),
        )
    row("Other single words", "", share([words(clip.audio()) for clip in others]))
    row("Other single words, in noise", "", share([words(in_noise(clip.audio())) for clip in others]))
    row("After a synthetic negation", "", share([words(in_noise(audio)) for audio in _negated(ten, rng)]))
    sounds = other_sound(args, hours=0.5)
    row(f"{hours_of(sounds):.1f} h of talk and noise", "", sum(len(words(audio)) for audio in sounds))


def _negated(clips: list[corpus.Clip], rng: np.random.Generator) -> Iterator[Audio]:
    """The hard case: the negation is softer than the keyword, and a pause parts them."""
    voices = list(map(load_voice, VOICES))
    for clip in (clip for clip in clips if clip.label in ("stop", "go")):
        said, word = say(rng.choice(voices), rng.choice(NEGATIONS), rng), corpus.trimmed(clip)
        negation = corpus.at_level_of(said[slice(*corpus.speech_span(said))], word) * rng.uniform(0.4, 1)
        yield np.concatenate([negation, corpus.hush(rng.uniform(0, 0.5), rng), word])


def live(args: Namespace) -> None:
    rng = np.random.default_rng(0)
    talk = np.concatenate([corpus.trimmed(clip) for clip in corpus.clips("read_en", args.part)[:8]])[: samples(40)]
    calls = [corpus.trimmed(clip) for clip in corpus.wake_clips("jarvis", args.part)[:15]]
    words = [corpus.trimmed(clip) for clip in corpus.clips("keywords", args.part) if clip.label in TEN_WORDS][:40]
    header("The daemon", "Result")
    with harness.daemon(f"{ENGLISH}keywords.words = {json.dumps(TEN_WORDS)}") as daemon:
        turns = daemon.play([*words, *calls], gap_seconds=1)
        delays = np.percentile([turn.latency("keyword") for turn in turns[: len(words)]], [50, 90], method="higher")
        row("End of a keyword to `keyword`, median and p90", "{:.2f} s and {:.2f} s".format(*delays))
        row(
            "End of the phrase to `wake`, median",
            f"{np.median([t.latency('wake') for t in turns[len(words) :]]):.2f} s",
        )
    with harness.daemon(ENGLISH) as daemon:
        row("CPU, quiet room", f"{daemon.cpu_share(corpus.hush(20, rng)):.1%}")
        row("CPU, constant talk, shipped phrase", f"{daemon.cpu_share(talk):.1%}")
    with harness.daemon(ENGLISH + 'wake.phrases = ["hey harken"]') as daemon:
        row("CPU, constant talk, typed phrase", f"{daemon.cpu_share(talk):.1%}")


SECTIONS = {
    "misses": misses,
    "amid-talk": amid_talk,
    "languages": languages,
    "false-shipped": _false_wakes(typed=False),
    "false-typed": _false_wakes(typed=True),
    "satellite": satellite,
    "peers": peers,
    "keywords": keywords,
    "live": live,
}

if __name__ == "__main__":
    harness.run(__doc__, SECTIONS)
