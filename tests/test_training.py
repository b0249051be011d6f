"""Most "words" here are tone sweeps, each speaker with a pitch of their own."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from agent import cli
from agent.core.audio import ENCODER_HOP, FRAME, samples, seconds, to_pcm
from agent.errors import HarkenError, UsageError
from agent.io.files import read_file
from agent.models import features
from agent.models.keywords import KeywordModel
from agent.training import negatives, reading
from agent.training.clips import Clip, Recording
from agent.training.datasets import EVERYTHING
from agent.training.dice import ALL_AUGMENTATIONS, Dice
from agent.training.material import prepare
from agent.training.pieces import Pieces
from agent.training.scenes import SCENE_FRAMES, Composer, Scene, Surroundings, Word
from agent.training.schedule import Schedule
from agent.training.shelf import shelf_in
from agent.training.spans import word_span
from tests import rigs
from tests.conftest import require
from tests.sweeps import LEAD_SECONDS, SWEEPS, WORD_SECONDS, say, write

torch = pytest.importorskip("torch", reason="needs the train extra")
pytest.importorskip("onnx", reason="needs the train extra")

DEMO = Path(__file__).parent.parent / "examples" / "jarvis-synthetic.flac"


def harken_train(*arguments):
    args = cli.parse(["train", *map(str, arguments)])
    args.run(args)


@pytest.fixture(autouse=True)
def _small_runs(monkeypatch):
    """One thread, as on a busy machine torch's threads wait for each other; and little to validate on."""
    torch.set_num_threads(1)
    monkeypatch.setattr("agent.training.fitting.VALIDATION_SCENES", 12)
    monkeypatch.setattr(negatives, "read_file", packaged_speech)


@cache
def packaged_speech(path):
    return read_file(path)


@pytest.fixture
def shelf(tmp_path):
    with shelf_in(tmp_path) as shelf:
        yield shelf


@pytest.fixture
def words(tmp_path):
    for label in SWEEPS:
        folder = tmp_path / "words" / label.title().replace(" ", "_")
        for speaker, pitch in enumerate(np.linspace(0.85, 1.15, 6)):
            write(folder / f"{speaker}_nohash_0.wav", say(label, pitch))
    return tmp_path / "words"


def test_a_trained_model_fires_at_the_end_of_each_word(words, tmp_path, capsys):
    (words / "Going_Up" / "broken.wav").write_bytes(b"RIFF")
    harken_train(words, "--out", tmp_path / "m.onnx", "--steps", 50, "--from-scratch")
    assert "broken.wav" in capsys.readouterr().err
    model = KeywordModel(tmp_path / "m.onnx")
    assert model.labels == ("going down", "going up")
    for column, label in enumerate(model.labels):
        scores = model.stream().feed(say(label, pitch=1.06))
        assert scores[:, column].max() > 0.5 > scores[:, 1 - column].max()
        peak = seconds((scores[:, column].argmax() + 1) * FRAME)
        assert -0.1 < peak - LEAD_SECONDS - WORD_SECONDS < 0.3


def test_the_shipped_words_score_as_before(words, tmp_path):
    (words / "Going_Down").rename(words / "stop")
    harken_train(words, "--out", tmp_path / "m.onnx", "--steps", 8)
    shipped, model = KeywordModel(), KeywordModel(tmp_path / "m.onnx")
    assert model.labels == (*shipped.labels, "going up")
    assert model.thresholds.items() >= shipped.thresholds.items()
    before, after = (one.stream().feed(read_file(DEMO))[:, : len(shipped.labels)] for one in (shipped, model))
    taught = np.array(shipped.labels) == "stop"
    assert before[:, shipped.labels.index("jarvis")].max() > 0.5
    np.testing.assert_allclose(after[:, ~taught], before[:, ~taught], atol=1e-4)
    assert (after[:, taught] >= before[:, taught] - 1e-4).all()
    assert after[:, taught].sum() > before[:, taught].sum()


def test_a_run_that_is_cut_off_resumes_to_the_same_file(words, tmp_path, monkeypatch, capsys):
    from agent.training import fitting

    rng = np.random.default_rng(0)
    write(tmp_path / "talk" / "a.wav", np.concatenate([say("going up", pitch=3, length=1.4)] * 2))
    write(tmp_path / "noise" / "a.wav", rng.normal(0, 0.1, samples(0.3)))
    write(tmp_path / "rooms" / "a.wav", rng.normal(0, 0.2, 800) * np.geomspace(1, 0.001, 800))
    options = ["--negatives", tmp_path / "talk", "--noise", tmp_path / "noise", "--rooms", tmp_path / "rooms"]
    out, save = tmp_path / "m.onnx", fitting.Checkpoint.save
    monkeypatch.setattr(fitting, "CHECK_EVERY", 2)

    def trained(seed):
        harken_train(words, *options, "--auxiliary", "Going_Up", "--out", out, "--steps", 5, "--seed", seed)
        return out.read_bytes()

    def save_and_die(checkpoint, state):
        save(checkpoint, state)
        raise KeyboardInterrupt

    with monkeypatch.context() as dying:
        dying.setattr(fitting.Checkpoint, "save", save_and_die)
        for seed in (2, 1, 1):
            with pytest.raises(KeyboardInterrupt):
                trained(seed)
    assert "other recordings or options" in capsys.readouterr().err
    resumed = trained(1)
    assert "Resuming from step 4" in capsys.readouterr().err
    assert not list(tmp_path.glob("m.onnx.*"))
    Path(f"{out}.checkpoint").write_bytes(b"junk")
    assert trained(1) == resumed
    assert "is damaged" in capsys.readouterr().err
    assert "going up" not in KeywordModel(out).labels


def test_the_daemon_publishes_a_word_that_was_just_trained(tmp_path, broker, subscriber):
    """The speech is synthetic: espeak-ng, with a voice in the daemon that training did not have."""
    require(shutil.which("espeak-ng"), "espeak-ng is not installed")
    folder = tmp_path / "banana"
    folder.mkdir()
    paths = {voice: folder / f"{voice}.wav" for voice in ("m1", "m2", "m4", "m7", "f1", "f2", "f3", "f4")}
    for voice, path in {**paths, "m3": tmp_path / "call.wav"}.items():
        subprocess.run(["espeak-ng", "-v", f"en-us+{voice}", "-w", path, "banana"], check=True)
    harken_train(folder, "--out", tmp_path / "m.onnx", "--steps", 60)
    (tmp_path / "harken.toml").write_text('keywords = { words = ["banana"], model = "m.onnx" }')
    subprocess.run([rigs.HARKEN, "models", "pull", "--config", os.devnull], check=True)
    command = [rigs.HARKEN, "run", "--config", tmp_path / "harken.toml", "--mqtt", f"mqtt://127.0.0.1:{broker}"]
    with rigs.running([*command, "--input", "-"], stdin=subprocess.PIPE, bufsize=0) as daemon:
        subscriber.wait_for_status("online")
        audio = np.concatenate([np.pad(read_file(path), samples(1)) for path in (tmp_path / "call.wav", DEMO)])
        daemon.stdin.write(to_pcm(audio + np.random.default_rng(0).normal(0, 3e-4, len(audio))))
        assert subscriber.wait_for_event("keyword").event["word"] == "banana"
        assert subscriber.wait_for_event("wake").event["phrase"] == "jarvis"


@pytest.mark.parametrize(("gain", "end"), [(0.9, 1000), (1, 400)])
def test_training_stops_early_only_on_a_plateau(gain, end):
    schedule, paces = Schedule.of(1000, patience=250), []
    while schedule.step < schedule.end:
        paces.append(schedule.pace)
        schedule.step += 1
        if schedule.step % 50 == 0:
            schedule.note(gain ** (schedule.step / 50))
    assert len(paces) == end
    assert 0 < paces[-1] < 0.01
    assert (np.diff(paces[20:]) < 0).all()


def test_the_exported_stream_matches_the_network(tmp_path):
    from agent.training.export import export
    from agent.training.network import Network

    torch.manual_seed(0)
    audio = say("going up")
    mel = torch.from_numpy(features.log_mel(features.windows(np.pad(audio, (features.OVERLAP, 0)))))[None]
    network = Network(["a", "b"], classes=3)
    for _ in range(30):  # Lets batch norm settle, or the output would hardly depend on the input.
        network(mel)
    export(network, {"a": 0.1, "b": 0.2}, tmp_path / "m.onnx")
    expected = network.eval()(mel)[0][0].softmax(dim=1)[:, :2].detach().numpy()
    stream = KeywordModel(tmp_path / "m.onnx").stream()
    streamed = np.concatenate([stream.feed(frame) for frame in audio.reshape(-1, FRAME)])
    assert expected.std(axis=0).min() > 0.05
    np.testing.assert_allclose(streamed, expected, atol=0.01)


def test_near_its_end_a_word_may_be_itself_or_background_but_never_another():
    from agent.training.loss import Batch, scene_loss

    batch = Batch.of([Scene(np.zeros(1), [Word(index=0, start=40, end=60)], np.zeros(1))])

    def loss_if_just_before_the_end(heard):
        classes = torch.full((1, SCENE_FRAMES), 2)
        classes[0, 60:65], classes[0, 55] = 0, heard
        return scene_loss(10.0 * torch.nn.functional.one_hot(classes), batch).item()

    itself, another, background = map(loss_if_just_before_the_end, range(3))
    assert max(itself, background) < 0.01 < 1 < another


def test_a_word_is_located_apart_from_a_click():
    audio = say("going up")
    audio[samples(1.6) :][:20] = 0.9
    start, end = word_span(audio)
    assert seconds(start) == pytest.approx(LEAD_SECONDS, abs=0.03)
    assert seconds(end) == pytest.approx(LEAD_SECONDS + WORD_SECONDS, abs=0.03)


@pytest.mark.parametrize("speakers", [2, 3, 60])
def test_no_speaker_is_on_both_sides_of_the_split(speakers, shelf):
    recordings = [
        Recording(f"{label} {speaker} {take}", say(label), label, f"speaker {speaker}")
        for label in SWEEPS
        for speaker in range(speakers)
        for take in range(2)
    ]
    dataset = prepare(recordings, (), shelf, synthetic=False)
    training, validation = (
        {clip.speaker for clips in side.words.values() for clip in clips}
        for side in (dataset.training, dataset.validation)
    )
    assert len(training) >= len(validation) > 0
    assert not training & validation
    last = {clip.speaker for clips in dataset.for_last_steps().words.values() for clip in clips}
    assert last == (training if speakers == 60 else training | validation)


def test_a_data_set_keeps_its_own_split(tmp_path, shelf, capsys):
    splits = ["train"] * 4 + ["validation"] * 2 + ["test"] * 3
    write(tmp_path / "a.wav", say("going up"))
    rows = [f"a.wav,up,{split},{split}" for split in splits]
    (tmp_path / "manifest.csv").write_text("\n".join(["path,label,speaker,split", *rows]))
    material = prepare(reading.recordings([str(tmp_path)], [], EVERYTHING), (), shelf, synthetic=False)
    assert [clip.speaker for clip in material.for_last_steps().words["up"]] == splits[:4]
    assert [clip.speaker for clip in material.validation.words["up"]] == splits[4:6]
    assert "Left out the 3 recordings" in capsys.readouterr().err


def test_long_files_come_in_pieces_and_a_word_is_not_its_own_negative(words, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(reading, "PIECE_SECONDS", 3)
    long = np.tile(say("going up"), 4)
    for name in ("words/Going_Up/long.wav", "other/talk/long.wav", "other/going up/long.wav"):
        write(tmp_path / name, long)
    found = list(reading.recordings([str(words)], [str(tmp_path / "other")], EVERYTHING))
    pieces = [recording.audio for recording in found if recording.label is None]
    assert (len(found), len(pieces), sum(map(len, pieces))) == (15, 3, len(long))
    assert "harken dataset cut" in capsys.readouterr().err


def test_the_packaged_negatives_never_say_the_word_being_learnt(shelf):
    usual, changed = (
        [clip.audio[:] for side in negatives.synthetic_speech([label], shelf) for clip in side.other_words]
        for label in ("누리", "jarvis")
    )
    backwards = [np.array_equal(a, b[::-1]) for a, b in zip(usual, changed, strict=True) if not np.array_equal(a, b)]
    assert backwards == [True] * 3, "each voice says it once"


def test_silent_and_overlong_clips_are_named_and_skipped(shelf, capsys):
    takes = {str(take): say("going up") for take in range(5)}
    takes |= {"silent": np.zeros(FRAME, np.float32), "overlong": say("going up", length=1.1)}
    dataset = prepare([Recording(name, audio, "up") for name, audio in takes.items()], (), shelf, synthetic=False)
    warnings = capsys.readouterr().err.splitlines()
    assert [warning.split(":")[0] for warning in warnings] == ["Skipped silent", "Skipped overlong"]
    assert len(dataset.training.words["up"] + dataset.validation.words["up"]) == 5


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
        harken_train("--out=m.onnx", *arguments)


def test_without_the_extra_it_says_how_to_install_it(words, monkeypatch):
    monkeypatch.setattr("agent.cli.data_options.find_spec", lambda name: None)
    with pytest.raises(HarkenError, match=r"pip install .*\[train\]"):
        harken_train(words, "--out", "m.onnx")


@pytest.mark.parametrize(("files", "held_back"), [(1, 0), (2, 1)])
def test_scarce_talk_goes_to_training_first(files, held_back, shelf):
    words = [Recording("same name", say("going up"), "up", str(speaker)) for speaker in range(4)]
    talk = [Recording(f"talk {index}", say("going down")) for index in range(files)]
    dataset = prepare(words + talk, (), shelf, synthetic=False)
    assert (len(dataset.training.talk), len(dataset.validation.talk)) == (1, held_back)


def test_a_teachers_hints_stay_with_their_sounds_through_cutting_and_composing(shelf):
    from agent.training.teacher import with_hints

    class Loudness:
        """Its first number tells speech from quiet, and the rest are noise."""

        def encode(self, audio, _padding):
            heard = np.random.default_rng(len(audio.nonzero()[0])).normal(0, 0.01, (len(audio) // ENCODER_HOP, 80))
            heard[:, 0] = 10 * (np.abs(audio.reshape(-1, ENCODER_HOP)).max(axis=1) > 0.2)
            return heard

    rng = np.random.default_rng(0)
    takes = [np.pad(say("going up"), (rng.integers(samples(1)), 0)) for _ in range(200)]
    recordings = with_hints([Recording(str(at), take, "up") for at, take in enumerate(takes)], Loudness())
    speech = prepare(recordings, (), shelf, synthetic=True).training
    clip = speech.words["up"][0]
    spoken, quiet = clip.hints.at(np.array([clip.start + clip.length / 2, clip.start - samples(0.2)]))[:, -1]
    assert spoken * quiet < 0

    dice = Dice(rng, ALL_AUGMENTATIONS)
    composer = Composer(Pieces(speech, ["up"], (), dice), Surroundings(), dice)
    hints = np.concatenate([composer.scene().hints for _ in range(10)])[:, -1]
    assert 0.05 < np.mean(hints != 0) < 0.6
    assert np.mean(np.sign(hints[hints != 0]) == np.sign(spoken)) > 0.85


def test_mining_finds_the_talk_that_is_most_like_a_phrase(monkeypatch):
    from agent.training import mining

    talk = [Clip(np.full(samples(3), level, np.float32), 0, samples(3)) for level in (0.1, 0.9, 0.2)]

    def peak_at_frame_70(_network, clip):
        return clip.audio[0] * np.eye(100)[:, [0, 70]]

    monkeypatch.setattr(mining, "probabilities", peak_at_frame_70)
    monkeypatch.setattr(mining, "MINED_FOR_EACH_PHRASE", 1)
    lures = mining.mine(SimpleNamespace(labels=["yes", "jarvis"]), talk, ["jarvis"])
    assert lures == [(1, 70 * FRAME - mining.PADDING)]
    assert np.array_equal(mining.cut_out(talk, lures[0]).audio, talk[1].audio[: mining.BEFORE + mining.AFTER])
