"""What Harken hears, and what it makes up, beside wyoming-faster-whisper."""

import time
from argparse import Namespace
from collections import Counter
from itertools import compress, cycle

import numpy as np
import soxr
from rapidfuzz.distance import Levenshtein

from agent.core.audio import SAMPLE_RATE, Audio, samples
from agent.core.script import to_script
from benchmarks import corpus, harness, peers, scoring
from benchmarks.commands import coffee
from benchmarks.harness import ENGLISH, OPEN_MIC, hear, of_type, padded, text_of
from benchmarks.scoring import header, row, share

CONFIDENCE_BINS = (0, 0.7, 0.85, 0.93, 1.001)
PEER_NOISE_CLIPS = 20


def reading(args: Namespace, peer: peers.Wyoming) -> None:
    rng = np.random.default_rng(0)
    header("Errors", "Clips", "Harken", "Peer")
    judged = []
    for name, language, count in (("read_en", "en", 60), ("read_ko", "ko", 10), ("read_zh", "zh", 40)):
        if not (clips := corpus.clips(name, args.part)[: round(count * args.scale)]):
            continue
        engine = harness.engine_for(f'{OPEN_MIC}speech.languages = ["{language}"]')
        heard = [hear(engine, padded(clip.audio(), rng)) for clip in clips]
        theirs = [peer.transcribe(clip.audio(), language).text for clip in clips]
        rate = scoring.word_error_rate if language == "en" else scoring.character_error_rate
        references = [clip.text for clip in clips]
        peer_rate = f"{rate(references, theirs):.1%}"
        if language == "zh":
            peer_rate += f" ({rate(references, [to_script(text, 'zh') for text in theirs]):.1%} in one script)"
        row(name, len(clips), f"{rate(references, list(map(text_of, heard))):.1%}", peer_rate)
        if language == "en":
            judged = [one for clip, events in zip(clips, heard, strict=True) for one in _judge(clip.text, events)]
    _reliability(judged)


def _judge(reference: str, events: list) -> list[tuple[float, bool]]:
    """Each word's confidence, and whether it is right."""
    heard = [(event.confidence, word) for event in of_type(events, "transcript") for word in scoring.words(event.text)]
    edits = Levenshtein.editops([word for _, word in heard], scoring.words(reference))
    wrong = {edit.src_pos for edit in edits if edit.tag != "insert"}
    return [(confidence, at not in wrong) for at, (confidence, _) in enumerate(heard)]


def _reliability(judged: list[tuple[float, bool]]) -> None:
    header("Confidence", "Words", "Mean confidence", "Right")
    for low, high in zip(CONFIDENCE_BINS, CONFIDENCE_BINS[1:], strict=False):  # noqa: RUF007
        if inside := [one for one in judged if low <= one[0] < high]:
            row(f"{low:.2f} to {high:.2f}", len(inside), *(f"{mean:.2f}" for mean in np.mean(inside, axis=0)))


def noise(args: Namespace, peer: peers.Wyoming) -> None:
    cut = samples(5)
    clips = [
        (name, audio[at : at + cut])
        for name, audio in corpus.noises(args.part).items()
        for at in range(0, max(1, len(audio) - cut // 2), cut)
    ]
    clips = [clips[at] for at in np.random.default_rng(0).permutation(len(clips))]
    songs = [clip.row["path"] for clip in corpus.every_clip("noise") if clip.label == "music_song"]
    sung = [name in songs for name, _ in clips]
    header("Five-second noise clips", "Give words", "Longest decode")
    names = 'speech.vocabulary = ["Roborock", "Zigbee", "Sonos", "conservatory"]'
    for title, settings in (("Harken", ""), ("Harken, with a vocabulary", names)):
        engine = harness.engine_for(ENGLISH + OPEN_MIC + settings)
        texts, times = [], []
        for _, audio in clips:
            started = time.monotonic()
            texts.append(text_of(hear(engine, audio)))
            times.append(time.monotonic() - started)
        wordless = [text for text, is_sung in zip(texts, sung, strict=True) if not is_sung]
        row(title, share(wordless), f"{max(times):.1f} s")
        row("... and clips of a song with words", share(list(compress(texts, sung))), "")
    answers = [peer.transcribe(audio) for _, audio in clips[: round(PEER_NOISE_CLIPS * args.scale)]]
    row("Peer", share([scoring.letters(a.text) for a in answers]), f"{max(a.decode_seconds for a in answers):.1f} s")


def one_word(args: Namespace, _peer: peers.Wyoming) -> None:
    rng = np.random.default_rng(0)
    clips = corpus.clips("keywords", args.part)[: round(200 * args.scale)]
    header("One-word answers", "Give a transcript", "Right word", "Another language")
    for languages in ('["en"]', '["en", "ko", "zh"]'):
        engine = harness.engine_for(f"{OPEN_MIC}speech.languages = {languages}")
        heard = [of_type(hear(engine, padded(clip.audio(), rng)), "transcript") for clip in clips]
        right = [scoring.words(text_of(one)) == scoring.words(c.text) for one, c in zip(heard, clips, strict=True)]
        row(languages, share(heard), share(right), share([any(e.language != "en" for e in one) for one in heard]))
    tones = [audio for path, audio in corpus.noises(args.part).items() if path.startswith("room_tone")]
    engine_in_english = harness.engine_for(ENGLISH + OPEN_MIC)
    heard = [
        of_type(hear(engine_in_english, _after_a_minute_of(tone, clip.audio())), "transcript")
        for clip, tone in zip(clips[: len(clips) // 4], cycle(tones))
    ]
    row("After a minute of room tone", share(heard), "", "")
    chosen = [
        [event.language for event in of_type(hear(engine, clip.audio()), "transcript")][:1] == [language]
        for language in ("en", "ko", "zh")
        for clip in corpus.clips(f"read_{language}", args.part)[:8]
    ]
    print(f"\nSentences whose language is chosen rightly, among the three: {share(chosen)}")


def _after_a_minute_of(tone: Audio, word: Audio) -> Audio:
    """A daemon is never fresh. The tone is 30 dB under the word's peak."""
    word = np.pad(word / np.abs(word).max() / 4, (samples(60), samples(1.5)))
    return (word + np.resize(tone / tone.std(), len(word)) / 4 / 10**1.5).astype(np.float32)


def endpoints(args: Namespace, _peer: peers.Wyoming) -> None:
    rng = np.random.default_rng(0)
    engine = harness.engine_for(ENGLISH)
    orders = corpus.clips("commands", args.part)[: round(200 * args.scale)]
    calls = [corpus.trimmed(clip) for clip in corpus.wake_clips("jarvis", args.part)]
    answered = []
    for index, clip in enumerate(orders):
        audio = harness.woken(calls[index % len(calls)], corpus.trimmed(clip), rng.choice([0, 0.2, 0.5, 1, 2]), rng)
        events = hear(engine, padded(audio, rng))
        answered.append([event.type for event in events][:2] == ["wake", "transcript"] and len(events) == 3)
    header("Orders", "Result")
    row("After a wake word and 0 to 2 s: one wake and one transcript", share(answered))
    row("With no wake word: any event", share([hear(engine, clip.audio()) for clip in orders]))


def splits(args: Namespace, _peer: peers.Wyoming) -> None:
    """With an open microphone, so that words after a split are heard."""
    rng = np.random.default_rng(0)
    orders = corpus.clips("commands", args.part)[: round(200 * args.scale)]
    engine = harness.engine_for(ENGLISH + OPEN_MIC)
    header("Orders that give two transcripts", "Result")
    row("As recorded", share([len(of_type(hear(engine, clip.audio()), "transcript")) > 1 for clip in orders]))
    hesitant = [_hesitate(corpus.trimmed(clip), rng) for clip in orders[: len(orders) // 4]]
    for title, toml in (("as commands, with their templates", coffee()), ("as plain talk", ENGLISH)):
        engine = harness.engine_for(toml + OPEN_MIC)
        counts = [len(of_type(hear(engine, padded(audio, rng)), "transcript")) for audio in hesitant]
        row(f"With 0.5 s added at their quietest point, {title}", share([count > 1 for count in counts]))


def _hesitate(speech: Audio, rng: np.random.Generator) -> Audio:
    step = samples(0.02)
    middle = range(len(speech) // 4, 3 * len(speech) // 4, step)
    at = min(middle, key=lambda at: np.abs(speech[at - step : at + step]).sum())
    return np.concatenate([speech[:at], corpus.hush(0.5, rng), speech[at:]])


def bad_microphones(args: Namespace, _peer: peers.Wyoming) -> None:
    rng = np.random.default_rng(0)
    engine = harness.engine_for(ENGLISH + OPEN_MIC)
    orders = corpus.clips("commands", args.part)[: round(12 * args.scale)]
    rooms = {clip.label: clip.audio() for clip in corpus.every_clip("rir")}
    header("Microphone", "WER of the transcripts", "Rejected")
    for name, spoil in {
        "Good": lambda audio: audio,
        "Clipped by 26 dB": lambda audio: (20 * audio / np.abs(audio).max()).clip(-1, 1),
        "8 kHz": lambda audio: soxr.resample(soxr.resample(audio, SAMPLE_RATE, 8000), 8000, SAMPLE_RATE),
        "Peak at -54 dB, 16 bits": lambda audio: np.round(64 * audio / np.abs(audio).max()) / 2**15,
        "Living room echo": lambda audio: _echo(audio, rooms["living_room"]),
        "Hall echo": lambda audio: _echo(audio, rooms["hall"]),
    }.items():
        heard = [hear(engine, spoil(padded(corpus.trimmed(clip), rng))) for clip in orders]
        texts = [
            (scoring.order_reference(c, text_of(e)), text_of(e))
            for c, e in zip(orders, heard, strict=True)
            if text_of(e)
        ]
        reasons = Counter(events[0].reason if events else "not heard" for events in heard if not text_of(events))
        row(name, f"{scoring.word_error_rate(*zip(*texts, strict=True)):.1%}" if texts else "", dict(reasons) or "none")


def _echo(audio: Audio, response: Audio) -> Audio:
    wet = corpus.echoed(audio, response)
    return wet / (2 * np.abs(wet).max())
