import subprocess
import sys

import numpy as np
import pytest

from agent.core.audio import SAMPLE_RATE, level_db, samples
from agent.training import augment

HERTZ = 220
TONE = (0.3 * np.sin(2 * np.pi * HERTZ * np.arange(SAMPLE_RATE) / SAMPLE_RATE)).astype(np.float32)


def pitch(audio):
    return np.abs(np.fft.rfft(audio, 4 * SAMPLE_RATE)).argmax() / 4


@pytest.mark.parametrize("tempo", [0.5, 0.9, 1, 1.3, 2])
def test_tempo_changes_length_but_not_pitch_or_level(tempo):
    stretched = augment.change_tempo(TONE, tempo)
    assert len(stretched) == round(len(TONE) / tempo)
    assert pitch(stretched) == pytest.approx(HERTZ, abs=1)
    assert level_db(stretched) == pytest.approx(level_db(TONE), abs=0.3)


@pytest.mark.parametrize("semitones", [-12, -3, 4, 12])
def test_pitch_changes_but_not_length(semitones):
    shifted = augment.shift_pitch(TONE, semitones)
    assert len(shifted) == len(TONE)
    assert pitch(shifted) == pytest.approx(HERTZ * 2 ** (semitones / 12), rel=0.01)


@pytest.mark.parametrize("ratio_db", [-5, 0, 20])
def test_noise_comes_at_the_ratio_even_if_it_is_short(ratio_db):
    rng = np.random.default_rng(0)
    added = augment.add_noise(TONE, augment.white_noise(samples(0.3), rng), ratio_db, rng) - TONE
    assert level_db(TONE) - level_db(added) == pytest.approx(ratio_db, abs=0.5)


@pytest.mark.parametrize(("offset", "expected"), [(1, [0, 1, 2]), (-1, [2, 3, 0]), (5, [0, 0, 0]), (-5, [0, 0, 0])])
def test_shift_loses_what_does_not_fit(offset, expected):
    assert augment.shift(np.float32([1, 2, 3]), offset).tolist() == expected


def test_echo_is_seeded_and_follows_the_sound():
    burst = augment.shift(TONE[: samples(0.2)], samples(0.3), SAMPLE_RATE)
    echoed, again, other = (augment.add_echo(burst, (), np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(echoed, again)
    assert not np.array_equal(echoed, other)
    assert level_db(echoed[: samples(0.3)]) < -100 < -60 < level_db(echoed[samples(0.5) : samples(0.6)])
    assert augment.loudness(echoed) == pytest.approx(augment.loudness(burst), rel=0.01)


@pytest.mark.parametrize("length", [1, 100, 513])
def test_the_shortest_clips_survive(length):
    assert len(augment.shift_pitch(TONE[:length], 3)) == length
    assert len(augment.change_tempo(TONE[:length], 2)) >= 1


def test_augmenting_needs_no_torch():
    check = "import sys, agent.training.augment; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
