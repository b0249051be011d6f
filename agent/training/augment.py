"""Seeded changes to audio and features that leave the words the same. None alters its input."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import soxr
from numpy.random import Generator
from numpy.typing import NDArray

from agent.core.audio import INT16_SCALE, SAMPLE_RATE, Audio, Samples, samples
from agent.models.features import BANDS, DB_PER_UNIT, HOP, WINDOW, Features

ENERGY_FRAME: Samples = 2048
TELEPHONE_RATE = 8_000
TEMPO = (0.8, 1.45)
"""Leans fast: a word recorded alone is slower than the same word in a sentence."""
TEMPO_WOBBLE = 0.18
TEMPO_WOBBLE_HOPS = 10
SPLICE_SLACK: Samples = samples(0.007)
"""Half the period of a deep voice: within it, some splice is in phase."""
SEMITONES_PER_OCTAVE = 12
ROOM_LENGTH: Samples = samples(0.5)
SYNTHETIC_ROOMS = 6
"""Synthetic rooms are drawn as often as this many measured ones."""
DECAY_SECONDS = (0.15, 0.8)
DECAY_DB = 60
DIRECT_TO_ECHO_DB = (-4, 14)
NOISE_LENGTH: Samples = samples(8)
NOISE_SLOPES = (0, 0.5, 1)
"""White, pink and brown."""
EQUALISER_DB = 4
EQUALISER_KNOTS = 7
MASKS = 2
MASK_BANDS = 6
MASK_HOPS = 5
HOPS_PER_TIME_MASK = 50


class Sliceable(Protocol):
    """Audio in memory or on disk."""

    def __len__(self) -> Samples: ...

    def __getitem__(self, part: slice, /) -> Audio: ...


def log_uniform(rng: Generator, bounds: tuple[float, float]) -> float:
    return float(np.exp(rng.uniform(*np.log(bounds))))


def gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def loudness(audio: Audio) -> float:
    """RMS of the loudest frame, which pauses do not lower."""
    size = min(ENERGY_FRAME, len(audio))
    frames = audio[: len(audio) // size * size].reshape(-1, size)
    return float(np.sqrt(np.einsum("ij,ij->i", frames, frames).max() / size)) + 1 / INT16_SCALE


def amplify(audio: Audio, decibels: float) -> Audio:
    return audio * gain(decibels)


def fade(audio: Audio, length: Samples) -> Audio:
    """In and out, so that a cut does not click."""
    ramp = np.arange(len(audio), dtype=np.float32) / length
    return np.asarray(audio * np.minimum(ramp, ramp[::-1]).clip(max=1), np.float32)


def add_noise(audio: Audio, noise: Sliceable, ratio_db: float, rng: Generator, level: float | None = None) -> Audio:
    """Adds a random stretch of `noise`, `ratio_db` under `level`, which is the audio's own loudness by default."""
    stretch = stretch_of(noise, len(audio), rng)
    return audio + stretch * ((level or loudness(audio)) / loudness(stretch) / gain(ratio_db))


def white_noise(length: Samples, rng: Generator) -> Audio:
    return rng.standard_normal(length, np.float32)


def shift(audio: Audio, offset: Samples, length: Samples | None = None) -> Audio:
    """Later by `offset`, or earlier, in silence of `length`: by default its own. What does not fit is lost."""
    shifted = np.zeros(len(audio) if length is None else length, np.float32)
    kept = audio[max(0, -offset) :][: max(0, len(shifted) - max(0, offset))]
    shifted[max(0, offset) :][: len(kept)] = kept
    return shifted


def change_tempo(audio: Audio, tempo: float) -> Audio:
    """Time stretch, at the same pitch; above 1 is faster. Overlaps windows where their waves agree (WSOLA)."""
    length = max(1, round(len(audio) / tempo))
    places = np.rint(np.arange(length // HOP + 2) * HOP * tempo).astype(int)
    padded = shift(audio, HOP + SPLICE_SLACK, places[-1] + 2 * (WINDOW + SPLICE_SLACK))
    taper = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
    stretched = np.zeros(len(places) * HOP + WINDOW, np.float32)
    sequel = SPLICE_SLACK
    for hop, place in enumerate(places):
        if abs(sequel - SPLICE_SLACK - place) > SPLICE_SLACK:
            nearby = padded[place : place + WINDOW + 2 * SPLICE_SLACK]
            sequel = place + int(np.correlate(nearby, padded[sequel : sequel + WINDOW]).argmax())
        stretched[hop * HOP : hop * HOP + WINDOW] += taper * padded[sequel : sequel + WINDOW]
        sequel += HOP
    return stretched[HOP : HOP + length]


def shift_pitch(audio: Audio, semitones: float) -> Audio:
    """At the same length."""
    speed = 2 ** (semitones / SEMITONES_PER_OCTAVE)
    return shift(change_speed(change_tempo(audio, 1 / speed), speed), 0, len(audio))


def change_speed(audio: Audio, speed: float) -> Audio:
    """Moves pitch and formants too, as another size of speaker would."""
    return np.asarray(soxr.resample(audio, SAMPLE_RATE * speed, SAMPLE_RATE, "QQ"))


def uneven_hops(count: int, rng: Generator) -> NDArray[np.intp]:
    """Where to take windows, to change the tempo but not the pitch."""
    wobble = _smooth_curve(count, count // TEMPO_WOBBLE_HOPS + 2, rng) * TEMPO_WOBBLE
    steps = HOP * log_uniform(rng, TEMPO) * np.exp(wobble)
    return np.asarray(np.cumsum(steps) - steps[0], np.intp)


def stretch_of(noise: Sliceable, length: Samples, rng: Generator) -> Audio:
    """From a random place, looped if it is short."""
    start = int(rng.integers(len(noise)))
    head = noise[start : start + length]
    return head if len(head) == length else np.concatenate([head, np.resize(noise[:length], length - len(head))])


def coloured_noises(rng: Generator) -> list[Audio]:
    spectrum = np.fft.rfft(rng.standard_normal(NOISE_LENGTH))
    lowest_hz = 50
    hertz = np.fft.rfftfreq(NOISE_LENGTH, 1 / SAMPLE_RATE).clip(min=lowest_hz)
    noises = [np.fft.irfft(spectrum / hertz**slope) for slope in NOISE_SLOPES]
    return [(noise / noise.std()).astype(np.float32) for noise in noises]


def room_response(measured: Sequence[Sliceable], rng: Generator) -> Audio:
    """A measured room or a synthetic one, starting at the direct sound so that words keep their place."""
    if measured and rng.random() < len(measured) / (len(measured) + SYNTHETIC_ROOMS):
        response = measured[int(rng.integers(len(measured)))][:]
        return response[np.abs(response).argmax() :][:ROOM_LENGTH]
    decay_db = np.arange(ROOM_LENGTH, dtype=np.float32) * (-DECAY_DB / samples(rng.uniform(*DECAY_SECONDS)))
    echo = white_noise(ROOM_LENGTH, rng) * 10 ** (decay_db / 20)
    echo[0] = np.linalg.norm(echo) * gain(rng.uniform(*DIRECT_TO_ECHO_DB))
    return np.asarray(echo, np.float32)


def reverberate(audio: Audio, response: Audio) -> Audio:
    # The FFT is fast on sizes with small factors.
    block = 2**14
    size = -(-(len(audio) + len(response)) // block) * block
    spectrum = np.fft.rfft(audio, size) * np.fft.rfft(response, size)
    return np.asarray(np.fft.irfft(spectrum)[: len(audio)], np.float32)


def add_echo(audio: Audio, measured_rooms: Sequence[Sliceable], rng: Generator) -> Audio:
    """In a random room, at the same length and loudness."""
    echoed = reverberate(audio, room_response(measured_rooms, rng))
    return echoed * np.float32(loudness(audio) / loudness(echoed))


def telephone_band(audio: Audio) -> Audio:
    # Padded, as rounding can lose a sample on the way.
    narrow = soxr.resample(np.pad(audio, (0, 2)), SAMPLE_RATE, TELEPHONE_RATE, "MQ")
    return np.asarray(soxr.resample(narrow, TELEPHONE_RATE, SAMPLE_RATE, "LQ")[: len(audio)])


def record_at(audio: Audio, peak_db: float) -> Audio:
    """As a 16-bit recorder would: a peak above 0 dB clips, and a faint one is coarse."""
    scaled = audio * (gain(peak_db) * INT16_SCALE / (np.abs(audio).max() + 1 / INT16_SCALE))
    return np.asarray(np.rint(scaled).clip(-INT16_SCALE, INT16_SCALE) / INT16_SCALE, np.float32)


def equalise(mel: Features, rng: Generator) -> Features:
    """Another microphone."""
    curve_db = _smooth_curve(BANDS, EQUALISER_KNOTS, rng) * EQUALISER_DB
    return mel + (curve_db / DB_PER_UNIT).astype(np.float32)


def mask(mel: Features, rng: Generator) -> Features:
    """Hides a few bands and moments, so that no single cue is relied on."""
    mel = mel.copy()
    for _ in range(MASKS):
        low = rng.integers(BANDS)
        bands = slice(low, low + rng.integers(1, MASK_BANDS + 1))
        mel[:, bands] = mel[:, bands].mean()
    for first in rng.integers(len(mel), size=len(mel) // HOPS_PER_TIME_MASK):
        mel[first : first + rng.integers(MASK_HOPS + 1)] = mel.mean(axis=0)
    return mel


def _smooth_curve(length: int, knots: int, rng: Generator) -> NDArray[np.float64]:
    return np.interp(np.linspace(0, knots - 1, length), np.arange(knots), rng.standard_normal(knots))
