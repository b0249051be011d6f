"""`harken replay` and the real models. The speech is synthetic unless HARKEN_AUDIO names real recordings."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from agent.config import Config
from agent.core.audio import SAMPLE_RATE, samples
from agent.core.words import letters
from agent.io.files import read_file, stream_file
from agent.io.framing import Framer
from agent.models.clips import TALK_CLIP
from agent.pipeline.engine import Engine
from agent.pipeline.replay import replay
from tests import rigs
from tests.test_daemon import COMMAND, DEMO

SPEECH = Path(__file__).parent / "synthetic_speech"


def harken(*arguments):
    return subprocess.run([rigs.HARKEN, *map(str, arguments)], capture_output=True, text=True)


def engine_for(phrases, **settings):
    return Engine(
        Config.model_validate({"wake": {"phrases": phrases}, "speech": {"languages": ["en"]}, **settings}), False
    )


def hear(engine, audio):
    framer = Framer(SAMPLE_RATE, 1)
    return list(replay(engine, "test", framer.feed(audio.astype(np.float32)[:, None]) + framer.flush()))


def text_of(events):
    return letters("".join(event.text for event in events if event.type == "transcript"))


@pytest.fixture(scope="module")
def open_mic():
    return engine_for([])


def test_replay_goes_on_past_bad_files_and_then_fails(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "notes.txt").write_text("Not a recording.\n" * 50)
    result = harken("replay", "--partials", tmp_path / "empty.wav", tmp_path / "notes.txt", tmp_path / "none.mp3", DEMO)
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert list(dict.fromkeys(event["type"] for event in events)) == ["wake", "partial", "transcript", "unmatched"]
    assert {event["source"] for event in events} == {str(DEMO)}
    assert letters(events[-2]["text"]) == COMMAND
    assert result.returncode == 1
    assert [line.startswith("harken: Cannot read") for line in result.stderr.splitlines()].count(True) == 3


@pytest.mark.parametrize(
    "arguments", [["replay"], ["run", "--input", "none.wav"], ["run", "--mqtt", "http://x"], ["models", "pull", "huge"]]
)
def test_a_wrong_command_line_exits_2_with_one_line(arguments):
    result = harken(*arguments)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)


def test_subtitles_cover_the_recording():
    cues = [cue.splitlines() for cue in harken("replay", "--format", "srt", TALK_CLIP).stdout.strip().split("\n\n")]
    assert [cue[0] for cue in cues] == [str(number + 1) for number in range(len(cues))]
    assert cues[0][1].startswith("00:00:00,")
    assert cues[0][2].startswith("When the rain had stopped")
    assert " --> 00:00:14," in cues[-1][1] or " --> 00:00:15," in cues[-1][1]


def test_a_long_sentence_comes_whole_through_the_sliding_window(open_mic):
    assert text_of(hear(open_mic, read_file(TALK_CLIP))).replace("harbour", "harbor") == letters(
        "When the rain had stopped we walked down to the harbor and watched the fishing boats come in one after "
        "another while the children ran along the wall and counted them, and later that evening we sat by the fire "
        "and talked about the long summer that we had spent together in the mountains."
    )


def test_a_very_quiet_call_with_an_offset_is_heard():
    assert text_of(hear(engine_for(["jarvis"]), read_file(DEMO) / 200 + 0.2)) == COMMAND


def test_a_typed_phrase_wakes_and_other_talk_does_not():
    engine = engine_for(["hey harken"], keywords={"words": ["stop"]})
    assert hear(engine, read_file(TALK_CLIP)) == hear(engine, read_file(DEMO)) == []
    assert text_of(hear(engine, read_file(SPEECH / "hey-harken-what-time-is-it.opus"))) == "whattimeisit"
    assert [event.word for event in hear(engine, read_file(SPEECH / "stop.opus"))] == ["stop"]


def test_a_real_thank_you_survives_and_noise_gives_no_words(open_mic):
    assert text_of(hear(open_mic, read_file(SPEECH / "thank-you.opus"))) == "thankyou"
    time = np.arange(samples(4)) / SAMPLE_RATE
    hiss = np.random.default_rng(0).normal(0, 0.1, len(time))
    for noise in (hiss, hiss * (time % 0.7 < 0.2), np.sin(2 * np.pi * 200 * time**1.2), 0 * time):
        assert text_of(hear(open_mic, noise)) == ""


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("jfk.flac", "whatyoucandoforyourcountry"),
        ("240674__zajo__you-have-been-denied.ogg", "youhavebeendenied"),
        ("505803__skennison__new-recording.m4a", "agoodnap"),
    ],
)
def test_real_recordings_in_other_formats(open_mic, recordings, name, words):
    assert words in text_of(replay(open_mic, name, stream_file(recordings / "formats" / name)))
