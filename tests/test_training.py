"""The "words" here are synthetic tone sweeps, each speaker with a pitch of their own."""

import argparse
import wave
from pathlib import Path

import numpy as np
import pytest

from agent.cli import train as command
from agent.core.audio import FRAME, SAMPLE_RATE, samples, seconds, to_pcm
from agent.errors import HarkenError, UsageError
from agent.models import features
from agent.models.keywords import KeywordModel
from agent.training.dataset import Recording, prepare
from agent.training.folders import label_folders, speaker_of
from agent.training.spans import word_span

torch = pytest.importorskip("torch", reason="needs the train extra")
pytest.importorskip("onnx", reason="needs the train extra")

SWEEPS = {"going up": (400, 1600), "going down": (1600, 400)}
LEAD_SECONDS = 0.5
WORD_SECONDS = 0.4


def say(label, pitch=1.0, length=WORD_SECONDS):
    hertz = np.geomspace(*SWEEPS[label], samples(length)) * pitch
    audio = np.random.default_rng(0).normal(0, 1e-3, 64 * FRAME)
    audio[samples(LEAD_SECONDS) :][: len(hertz)] += 0.3 * np.sin(2 * np.pi * hertz.cumsum() / SAMPLE_RATE)
    return audio.astype(np.float32)


def write(path, audio):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(to_pcm(audio))


def harken_train(*arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    command.run(parser.parse_args(map(str, arguments)))


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, torch's threads wait for each other."""
    torch.set_num_threads(1)


@pytest.fixture
def words(tmp_path):
    for label in SWEEPS:
        folder = tmp_path / "words" / label.title().replace(" ", "_")
        for speaker, pitch in enumerate(np.linspace(0.85, 1.15, 6)):
            write(folder / f"{speaker}_nohash_0.wav", say(label, pitch))
    return tmp_path / "words"


def test_a_trained_model_fires_at_the_end_of_each_word(words, tmp_path, capsys):
    (words / "Going_Up" / "broken.wav").write_bytes(b"RIFF")
    harken_train(words, "--out", tmp_path / "m.onnx", "--steps", 50)
    assert "broken.wav" in capsys.readouterr().err
    model = KeywordModel(tmp_path / "m.onnx")
    assert model.labels == ("going down", "going up")
    for column, label in enumerate(model.labels):
        scores = model.stream().feed(say(label, pitch=1.06))
        assert scores[:, column].max() > 0.5 > scores[:, 1 - column].max()
        peak = seconds((scores[:, column].argmax() + 1) * FRAME)
        assert -0.1 < peak - LEAD_SECONDS - WORD_SECONDS < 0.3


def test_the_seed_decides_the_file(words, tmp_path):
    rng = np.random.default_rng(0)
    write(tmp_path / "talk" / "a.wav", np.concatenate([say("going up", pitch=3, length=1.4)] * 2))
    write(tmp_path / "noise" / "a.wav", rng.normal(0, 0.1, samples(0.3)))
    write(tmp_path / "rooms" / "a.wav", rng.normal(0, 0.2, 800) * np.geomspace(1, 0.001, 800))
    options = ["--negatives", tmp_path / "talk", "--noise", tmp_path / "noise", "--rooms", tmp_path / "rooms"]
    files = []
    for seed in (1, 1, 2):
        out = tmp_path / "m.onnx"
        harken_train(words, *options, "--auxiliary", "Going_Up", "--out", out, "--steps", 2, "--seed", seed)
        files.append(out.read_bytes())
    assert files[0] == files[1] != files[2]
    assert KeywordModel(out).labels == ("going down",)


def test_the_exported_stream_matches_the_network(tmp_path):
    from agent.training.export import export
    from agent.training.network import Network

    torch.manual_seed(0)
    audio = say("going up")
    mel = torch.from_numpy(features.log_mel(features.windows(np.pad(audio, (features.OVERLAP, 0)))))[None]
    network = Network(classes=3)
    for _ in range(30):  # Lets batch norm settle, or the output would hardly depend on the input.
        network(mel)
    export(network, {"a": 0.1, "b": 0.2}, tmp_path / "m.onnx")
    expected = network.eval()(mel)[0][0].softmax(dim=1)[:, :2].detach().numpy()
    stream = KeywordModel(tmp_path / "m.onnx").stream()
    streamed = np.concatenate([stream.feed(frame) for frame in audio.reshape(-1, FRAME)])
    assert expected.std(axis=0).min() > 0.05
    np.testing.assert_allclose(streamed, expected, atol=0.01)


def test_a_word_is_located_apart_from_a_click():
    audio = say("going up")
    audio[samples(1.6) :][:20] = 0.9
    start, end = word_span(audio)
    assert seconds(start) == pytest.approx(LEAD_SECONDS, abs=0.03)
    assert seconds(end) == pytest.approx(LEAD_SECONDS + WORD_SECONDS, abs=0.03)


@pytest.mark.parametrize("speakers", [2, 3, 60])
def test_no_speaker_is_on_both_sides_of_the_split(speakers):
    recordings = [
        Recording(f"{label} {speaker} {take}", say(label), label, f"speaker {speaker}")
        for label in SWEEPS
        for speaker in range(speakers)
        for take in range(2)
    ]
    dataset = prepare(recordings, (), pytest.fail)
    training, validation = (
        {clip.speaker for clips in side.words.values() for clip in clips}
        for side in (dataset.training, dataset.validation)
    )
    assert len(training) >= len(validation) > 0
    assert not training & validation


def test_silent_and_overlong_clips_are_named_and_skipped():
    takes = {str(take): say("going up") for take in range(5)}
    takes |= {"silent": np.zeros(FRAME, np.float32), "overlong": say("going up", length=1.1)}
    warnings = []
    dataset = prepare([Recording(name, audio, "up") for name, audio in takes.items()], (), warnings.append)
    assert [warning.split(":")[0] for warning in warnings] == ["Skipped silent", "Skipped overlong"]
    assert len(dataset.training.words["up"] + dataset.validation.words["up"]) == 5


@pytest.mark.parametrize(
    ("name", "speaker"),
    [("0c54_nohash_3.wav", "0c54"), ("103-1240-0007.flac", "103"), ("mina/1.wav", "mina"), ("1.wav", "")],
)
def test_speakers_come_from_names(name, speaker):
    assert speaker_of(Path("yes") / name, Path("yes")) == speaker


def test_label_folders_can_be_given_one_by_one(words):
    assert label_folders(sorted(words.iterdir())) == label_folders([words])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "missing is not a folder"),
        (["empty"], "holds no recordings"),
        (["few"], '"few" has 1 usable recordings'),
        (["words", "--auxiliary", "sideways"], "labels are: going down, going up"),
        (["words", "--auxiliary", "going up", "going down"], "no word to learn"),
        (["words", "--steps", "0"], "at least 1"),
        (["words", "--out", "missing/m.onnx"], "Cannot write"),
    ],
)
def test_bad_input_gets_a_clear_error(words, monkeypatch, arguments, message):
    monkeypatch.chdir(words.parent)
    Path("empty").mkdir()
    write(Path("few/only.wav"), say("going up"))
    with pytest.raises(UsageError, match=message):
        harken_train("--out", "m.onnx", *arguments)


def test_without_the_extra_it_says_how_to_install_it(words, monkeypatch):
    monkeypatch.setattr(command, "find_spec", lambda name: None)
    with pytest.raises(HarkenError, match=r"pip install .*\[train\]"):
        harken_train(words, "--out", "m.onnx")


@pytest.mark.parametrize(("files", "held_back"), [(1, 0), (2, 1)])
def test_scarce_talk_goes_to_training_first(files, held_back):
    words = [Recording("same name", say("going up"), "up", str(speaker)) for speaker in range(4)]
    talk = [Recording(f"talk {index}", say("going down")) for index in range(files)]
    dataset = prepare(words + talk, (), pytest.fail)
    assert (len(dataset.training.talk), len(dataset.validation.talk)) == (1, held_back)
