"""Scores the keyword CNN alone on the "test" part, through the streaming runtime: python -m benchmarks.cnn"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import NDArray

from agent.core.audio import FRAME, SAMPLE_RATE, Audio, from_pcm, level_db, samples, seconds, to_pcm
from agent.models.keywords import KeywordModel
from agent.training.evaluation.scores import count_hits
from agent.training.spans import talk_span, word_span
from benchmarks import corpus

WAKE_PHRASES = ("jarvis", "computer", "alexa", "smart mirror")
TEN_WORDS = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
TALK_SETS = ("commands", "read_en", "read_en_untranscribed")
PRE_ROLL_SECONDS = 0.5
TAIL_SECONDS = 0.2
ON_TIME_SECONDS = 0.25
NOISE_DRAWS = 5
QUIET_PEAK_DB = -45
SILENCE_DB = -90
NEIGHBOUR_SECONDS = 1.5

Condition = Callable[[Audio], Audio]


def has_silence(noise: Audio) -> bool:
    """Some noise clips are padded with digital silence, which would leave a word clean."""
    return any(level_db(part) < SILENCE_DB for part in np.array_split(noise, len(noise) // samples(0.5)))


class Bench:
    def __init__(self, model: KeywordModel) -> None:
        self.model = model
        self.rng = np.random.default_rng(0)
        self.noises = [noise for noise in corpus.noises("test").values() if not has_silence(noise)]
        self.rooms = [clip.audio() for clip in corpus.clips("rir", "test")]
        self.orders = [clip.audio() for clip in corpus.clips("commands", "test")]

    def scores(self, audio: Audio) -> NDArray[np.float32]:
        return self.model.stream().feed(audio[: len(audio) // FRAME * FRAME])

    def padded(self, audio: Audio) -> Audio:
        before, after = (corpus.hush(length, self.rng) for length in (PRE_ROLL_SECONDS, TAIL_SECONDS))
        return np.concatenate([before, audio, after])

    def in_noise(self, ratio_db: float) -> Condition:
        def mix(audio: Audio) -> Audio:
            return corpus.mix(self.padded(audio), self.pick(self.noises), ratio_db, self.rng)

        return mix

    def quiet(self, audio: Audio) -> Audio:
        return from_pcm(to_pcm(self.padded(audio) * 10 ** (QUIET_PEAK_DB / 20) / np.abs(audio).max()))

    def telephone(self, audio: Audio) -> Audio:
        return soxr.resample(soxr.resample(self.padded(audio), SAMPLE_RATE, 8000), 8000, SAMPLE_RATE)

    def in_room(self, audio: Audio) -> Audio:
        audio = self.padded(audio)
        echoed = corpus.echoed(audio, self.pick(self.rooms))
        return echoed * (np.abs(audio).max() / np.abs(echoed).max())

    def inside_talk(self, audio: Audio) -> Audio:
        """The word cut tight, between the end of one order and the start of another."""
        word = audio[slice(*word_span(audio) or (0, len(audio)))]
        orders = [self.pick(self.orders) for _ in range(2)]
        before, after = (order[slice(*talk_span(order))] * (word.std() / order.std()) for order in orders)
        length = samples(NEIGHBOUR_SECONDS)
        return self.padded(np.concatenate([before[-length:], word, after[:length]]))

    def timed_scores(self, phrase: str, take: Audio, condition: Condition) -> tuple[NDArray, NDArray]:
        """The phrase's score in each frame, and the seconds since the word's end, as found by energy."""
        start, end = word_span(take) or (0, len(take))
        if condition == self.inside_talk:
            end += samples(NEIGHBOUR_SECONDS) - start
        scores = self.scores(condition(take))[:, self.model.labels.index(phrase)]
        return scores, (np.arange(1, len(scores) + 1) * FRAME - end) / SAMPLE_RATE - PRE_ROLL_SECONDS

    def proposes(self, phrase: str, take: Audio, condition: Condition) -> bool:
        """A stray proposal elsewhere in the clip does not count: Whisper would find no word there."""
        scores, since_end = self.timed_scores(phrase, take, condition)
        return scores[np.abs(since_end) <= ON_TIME_SECONDS].max() >= self.model.thresholds[phrase]

    def pick(self, choices: list[Audio]) -> Audio:
        return choices[self.rng.integers(len(choices))]

    def conditions(self) -> dict[str, tuple[Condition, int]]:
        """Each with the number of times that a clip is drawn."""
        return {
            "clean": (self.padded, 1),
            "noise at 10 dB": (self.in_noise(10), NOISE_DRAWS),
            "noise at 0 dB": (self.in_noise(0), NOISE_DRAWS),
            f"peak at {QUIET_PEAK_DB} dB": (self.quiet, 1),
            "8 kHz": (self.telephone, 1),
            "room echo": (self.in_room, 1),
            "inside talk": (self.inside_talk, 1),
        }


def report_ten_words(bench: Bench) -> None:
    clips = [(clip.text, clip.audio()) for clip in corpus.clips("keywords", "test") if clip.text in TEN_WORDS]
    columns = [bench.model.labels.index(word) for word in TEN_WORDS]
    print(f"\nTen words, {len(clips)} clips\n{'':16}  among the ten  or background  proposed")
    for name, (condition, _) in bench.conditions().items():
        if condition == bench.inside_talk:
            continue
        outcomes = []
        for word, audio in clips:
            scores = bench.scores(condition(audio))
            peaks = scores[:, columns].max(axis=0)
            right = TEN_WORDS[peaks.argmax()] == word
            own = scores[:, bench.model.labels.index(word)]
            beats_background = (own > 1 - scores.sum(axis=1)).any()
            outcomes.append((right, right and beats_background, own.max() >= bench.model.thresholds[word]))
        among, or_background, proposed = np.mean(outcomes, axis=0)
        print(f"{name:16}  {among:13.1%}  {or_background:13.1%}  {proposed:8.1%}")


def report_wakes(bench: Bench) -> None:
    clips = corpus.clips("wake", "test")
    spoken = {phrase: [clip.audio() for clip in clips if clip.text == phrase] for phrase in WAKE_PHRASES}
    print(f"\nNot proposed within {ON_TIME_SECONDS} s of the end\n{'':16}" + "".join(f"{name:>18}" for name in spoken))
    for name, (condition, draws) in bench.conditions().items():
        cells = []
        for phrase, takes in spoken.items():
            missed = np.array([not bench.proposes(phrase, take, condition) for take in takes * draws])
            cells.append(f"{missed.sum()}/{len(missed)} = {missed.mean():.1%}")
        print(f"{name:16}" + "".join(f"{cell:>18}" for cell in cells))
    print("\nSeconds from the word's end, clean: 5th, 50th and 95th percentile")
    for phrase, takes in spoken.items():
        report_timing(bench, phrase, takes)


def report_timing(bench: Bench, phrase: str, takes: list[Audio]) -> None:
    threshold = bench.model.thresholds[phrase]
    moments = []
    for take in takes:
        scores, since_end = bench.timed_scores(phrase, take, bench.padded)
        if scores.max() >= threshold:
            frames = [(scores >= threshold).argmax(), (scores >= scores.max() / 2).argmax(), scores.argmax()]
            moments.append(since_end[frames])
    crossing, half, peak = np.percentile(moments, [5, 50, 95], axis=0).T.round(2)
    print(f"{phrase:16}  reaches the threshold {crossing}  half its peak {half}  its peak {peak}")


def report_proposals(bench: Bench) -> None:
    talk = [bench.scores(clip.audio()) for name in TALK_SETS for clip in corpus.clips(name, "test")]
    scores = np.concatenate(talk)
    hours = seconds(len(scores) * FRAME) / 3600
    print(f"\nProposals an hour, at least a second apart, in {hours:.2f} hours of talk")
    for column, (label, threshold) in enumerate(bench.model.thresholds.items()):
        print(f"{label:16}  {count_hits(scores[:, column], threshold) / hours:4.0f} at {threshold}")


def report_speed(bench: Bench) -> None:
    stream, audio = bench.model.stream(), np.concatenate(bench.orders[:10])
    frames = audio.reshape(-1, FRAME)
    started = time.thread_time()
    for frame in frames:
        stream.feed(frame)
    print(f"\n{(time.thread_time() - started) / len(frames) * 1000:.3f} ms of CPU for a call with one frame")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="default: the shipped one")
    bench = Bench(KeywordModel(parser.parse_args().model))
    for report in (report_ten_words, report_wakes, report_proposals, report_speed):
        report(bench)


if __name__ == "__main__":
    main()
