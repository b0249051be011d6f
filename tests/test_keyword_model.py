import os
import subprocess
import sys

import numpy as np
import pytest

from agent.core.audio import FRAME, from_pcm, to_pcm
from agent.errors import UsageError
from agent.models.keywords import SHIPPED_MODEL, KeywordModel
from benchmarks import corpus
from benchmarks.cnn import TEN_WORDS, WAKE_PHRASES

needs_recordings = pytest.mark.skipif("HARKEN_AUDIO" not in os.environ, reason="HARKEN_AUDIO is not set")


@pytest.fixture(scope="module")
def model():
    return KeywordModel()


def bursts(frames, seed=0):
    """Noise whose level jumps about, so that every layer's state matters."""
    rng = np.random.default_rng(seed)
    return (rng.normal(0, 0.1, (frames, FRAME)) * rng.random((frames, 1)) ** 4).astype(np.float32).ravel()


def test_the_shipped_model_is_small_and_knows_its_words(model):
    assert SHIPPED_MODEL.stat().st_size < 1_000_000
    assert model.labels == (*WAKE_PHRASES, *TEN_WORDS)
    assert all(0 < model.thresholds[label] <= 0.5 for label in model.labels)


def test_any_chunking_gives_the_same_rows(model):
    audio = bursts(100)
    whole = model.stream().feed(audio)
    stream = model.stream()
    parts = [stream.feed(part) for part in np.split(audio, FRAME * np.array([0, 1, 2, 5, 5, 60, 61]))]
    assert whole.shape == (100, len(model.labels))
    assert whole.dtype == np.float32
    np.testing.assert_allclose(np.concatenate(parts), whole, rtol=1e-3)


@needs_recordings
def test_other_speeds_keep_the_word_and_leave_out_what_came_before(model):
    clips = {clip.label: clip for clip in corpus.clips("keywords", "tune")}
    stop, yes = (
        np.concatenate([clips[word].audio(), corpus.hush(0.4, np.random.default_rng(0))]) for word in ("stop", "yes")
    )
    heard = list(model.at_other_speeds(np.concatenate([yes, stop]), last=len(stop)))
    assert len({len(rows) for rows in heard}) == 4
    assert all(rows[:, model.labels.index("yes")].max() < 0.1 for rows in heard)
    assert all(rows[:, model.labels.index("stop")].max() > 0.5 for rows in heard)


def test_streams_share_no_state(model):
    audio = bursts(20)
    expected = model.stream().feed(audio)
    stream, other = model.stream(), model.stream()
    stream.feed(audio[: 10 * FRAME])
    other.feed(bursts(10, seed=1))
    np.testing.assert_allclose(stream.feed(audio[10 * FRAME :]), expected[10:], rtol=1e-3)


def test_part_of_a_frame_is_refused(model):
    with pytest.raises(ValueError, match="whole frames"):
        model.stream().feed(np.zeros(FRAME + 1, np.float32))


@pytest.mark.parametrize("level", [0, 1e-4, 0.3])
def test_silence_and_hiss_propose_nothing(model, level):
    audio = np.random.default_rng(0).normal(0, level, 100 * FRAME).astype(np.float32)
    assert (model.stream().feed(audio) < list(model.thresholds.values())).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data.replace(b'"labels"', b'"lapels"'), "damaged"),
        (lambda data: data.replace(b"harken", b"hearth"), "not a Harken keyword model"),
        (lambda data: data.replace(b'"format": 1', b'"format": 2'), "newer format"),
        (lambda data: data.replace(b'"bands": 40', b'"bands": 64'), "other audio features"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, spoil, message):
    path = tmp_path / "mine.onnx"
    path.write_bytes(spoil(SHIPPED_MODEL.read_bytes()))
    with pytest.raises(UsageError, match=f"mine.onnx.*{message}"):
        KeywordModel(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"no keyword model at .*gone\.onnx"):
        KeywordModel(tmp_path / "gone.onnx")


def test_the_runtime_and_the_command_line_load_no_training_library():
    script = (
        "import sys, agent.cli.train, agent.models.keywords as keywords; keywords.KeywordModel(); "
        "print(*{'torch', 'librosa', 'scipy'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script], text=True).strip()


@needs_recordings
@pytest.mark.parametrize("peak", [1, 0.006])
@pytest.mark.parametrize("phrase", WAKE_PHRASES)
def test_held_back_wake_phrases_are_proposed_at_any_level(model, phrase, peak):
    takes = [clip.audio() for clip in corpus.clips("wake", "test") if clip.text == phrase][:10]
    quantised = [from_pcm(to_pcm(take * (peak / np.abs(take).max()))) for take in takes]
    scores = [model.stream().feed(take)[:, model.labels.index(phrase)].max() for take in quantised]
    assert sum(score >= model.thresholds[phrase] for score in scores) >= 9
