"""The Wyoming server on real sockets, and its speech-to-text on scripted models."""

import asyncio
import json
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStop
from wyoming.info import Describe, Info
from wyoming.ping import Ping
from wyoming.wake import Detect

from agent.config import Config
from agent.core.audio import INT16_SCALE, SAMPLE_RATE, level_db
from agent.pipeline import wyoming
from agent.pipeline.wyoming import connection, dictation, server, wire
from agent.pipeline.wyoming.chunks import Chunks
from agent.pipeline.wyoming.dictation import Dictation
from agent.pipeline.wyoming.offer import Offer
from tests import rigs
from tests.fakes import pause, say
from tests.scripted import HOUSE, Scripted, frames_of
from tests.wyoming_client import Client

pytestmark = pytest.mark.usefixtures("fake_models")
PHRASES = 'wake.phrases = ["jarvis", "hey harken"]\n'


@cache
def engine_for(toml=HOUSE):
    return Scripted(toml).engine


def dictate(engine, *pieces, spare_time=False, language="en"):
    job = Dictation(engine, language)
    for frame in frames_of(*pieces):
        job.feed(frame.audio)
        while spare_time and job.use_spare_time():
            pass
    return job


def pcm(*pieces):
    return np.concatenate(pieces).astype("<i2").tobytes()


@contextmanager
def serving(engine):
    port, ready = rigs.free_port(), threading.Event()
    running = SimpleNamespace()

    async def run():
        service = server.Server(f"tcp://127.0.0.1:{port}", engine)
        await service.start()
        running.loop, running.task = asyncio.get_running_loop(), asyncio.current_task()
        ready.set()
        with suppress(asyncio.CancelledError):
            await service.run()

    thread = threading.Thread(target=asyncio.run, args=[run()], daemon=True)
    thread.start()
    assert ready.wait(rigs.PATIENCE_SECONDS)
    try:
        yield port
    finally:
        running.loop.call_soon_threadsafe(running.task.cancel)
        thread.join(rigs.PATIENCE_SECONDS)
        assert not thread.is_alive()


@pytest.fixture
def port(monkeypatch):
    # The scripted models read a word's number from the samples, so these must arrive as they were sent.
    monkeypatch.setattr("agent.core.conditioning.Conditioner.feed", lambda _, block: block[:, 0] * INT16_SCALE)
    with serving(engine_for(PHRASES + "intents.builtin = false")) as port:
        yield port


def is_served(port):
    with Client(port) as client:
        return client.transcribe(pcm(say("still here"))).data["text"] == "still here"


def test_it_is_off_by_default():
    assert wyoming.services(SimpleNamespace(config=Config()), None) == []


@pytest.mark.parametrize("spare_time", [False, True])
@pytest.mark.parametrize(
    ("script", "text"),
    [
        ((2,), ""),
        ((0.5, "*cough*", 1), ""),
        (("turn on the bed light", 3, "in the office"), "turn on the bed light in the office"),
        ((40, "don't", 45, "turn on the bed light", 40), "don't turn on the bed light"),
        (("jarvis what time is it",), "what time is it"),
        (("turn on the bad light", 1), "turn on the bad light"),
        (("turn on the bad>bed light", 1), "turn on the bed light"),
        (("turn on/off the bed light", 1), ""),
        (("tell me a story/lorry", 1), "tell me a story"),
        (("Turn on the bed light.",), "Turn on the bed light."),
        (("Turn on the bedlight.",), "turn on the bed light"),
        (("turn off the lights",), "turn off the lights"),
        (("unlock the front door",), "unlock the front door"),
    ],
)
def test_one_transcript_for_all_the_audio(script, text, spare_time, good_sound):
    pieces = [say(piece) if isinstance(piece, str) else pause(piece) for piece in script]
    assert dictate(engine_for(), *pieces, spare_time=spare_time).finish().text == text


def test_a_mended_command_is_given_in_its_mended_wording(monkeypatch):
    monkeypatch.setattr("tests.fakes.FakeWindow.score", lambda _, texts, cue: [-1.0] * len(texts))
    assert dictate(engine_for(), say("turn on the bad light")).finish().text == ("turn on the bed light")


@pytest.mark.parametrize("spare_time", [False, True])
def test_long_speech_keeps_every_word(spare_time):
    sentences = [" ".join(f"w{line}x{word}" for word in range(line * 9 + 4)) for line in range(6)]
    pieces = [piece for sentence in sentences for piece in (say(sentence), pause(2))]
    assert dictate(engine_for(), *pieces, spare_time=spare_time).finish().text == " ".join(sentences)


def test_audio_in_a_rush_is_decoded_once_and_live_audio_before_it_ends():
    engine = engine_for()
    decodes = engine.recognizer.quick.lengths
    speech = [piece for n in "abc" for piece in (say(" ".join(f"{n}{at}" for at in range(9)) + " end."), pause(0.7))]
    decodes.clear()
    dictate(engine, *speech).finish()
    assert len(decodes) == 1
    live = dictate(engine, *speech, spare_time=True)
    decodes.clear()
    assert live.finish().text.count("end.") == 3
    assert decodes == []


@pytest.mark.parametrize(
    ("asked", "used"), [("en-US", "en"), ("DE", "de"), ("zh", "zh-TW"), ("zh_CN", "zh-CN"), ("nb", "no"), ("", None)]
)
def test_a_language_need_not_be_in_the_config(asked, used):
    engine = engine_for('wake.phrases = [{ text = "jarvis", language = "zh-TW" }]\nintents.builtin = false')
    assert Offer(engine).language(asked) == used
    assert dictate(engine, say("guten tag"), language=used).finish().language == (used or "en")


@given(
    rate=st.sampled_from([8000, 16000, 22050, 48000]),
    width=st.integers(1, 4),
    channels=st.integers(1, 6),
    chunk_bytes=st.integers(501, 300_000),
)
def test_any_format_cut_anywhere_gives_the_same_sound(rate, width, channels, chunk_bytes):
    tone = np.sin(2 * np.pi * 440 * np.arange(rate) / rate).repeat(channels) / 2
    wide = (tone * 2**31).astype("<i4").view(np.uint8).reshape(-1, 4)
    raw = (wide[:, -width:] ^ np.uint8(128 * (width == 1))).tobytes()
    chunks = Chunks()
    parts = (AudioChunk(rate, width, channels, raw[at : at + chunk_bytes]) for at in range(0, len(raw), chunk_bytes))
    heard = np.concatenate([*(frame for part in parts for frame in chunks.feed(part)), *chunks.flush()])[:SAMPLE_RATE]
    assert level_db(heard - np.sin(2 * np.pi * 440 * np.arange(SAMPLE_RATE) / SAMPLE_RATE) / 2) < -35


def test_a_wav_header_is_not_sound():
    header = b"RIFF\xff\xff\xff\x7fWAVEfmt " + bytes(20) + b"data\xff\xff\xff\x7f"
    assert not np.any(list(Chunks().feed(AudioChunk(SAMPLE_RATE, 2, 1, header + bytes(2048)))))


def test_a_connection_serves_one_request_after_another(port):
    with Client(port) as client:
        client.send(Describe(), Ping("hello"), AudioStop())
        assert Info.from_event(client.receive()).asr[0].models[0].name == "base"
        assert [client.receive().data, client.receive().data] == [{"text": "hello"}, {"text": ""}]
        assert client.transcribe(pcm(say("guten tag")), "de").data == {"text": "guten tag", "language": "de"}
        client.send(Transcribe(context={"id": 1}), AudioChunk(SAMPLE_RATE, 2, 1, pcm(say("no start"))), AudioStop())
        assert client.receive().data == {"text": "no start", "language": "en", "context": {"id": 1}}


@pytest.mark.parametrize(
    ("names", "answers"),
    [
        (None, ["jarvis", "hey harken"]),
        (["jarvis"], ["jarvis"]),
        (["hey_harken_v0.1", "alexa"], ["hey harken"]),
        (["alexa"], ["error", "not-detected"]),
    ],
)
def test_only_the_phrases_asked_for_are_detected(port, names, answers):
    audio = pcm(pause(1), say("harvest"), pause(2), say("jarvis"), pause(2), say("hey harken"))
    with Client(port) as client:
        assert [event.data.get("name", event.type) for event in client.detect(audio, names)] == answers


def test_a_detection_comes_while_audio_flows_with_the_clients_time(port):
    with Client(port) as client:
        client.send(Detect(), AudioChunk(SAMPLE_RATE, 2, 1, pcm(pause(1), say("jarvis"), pause(0.3)), timestamp=1234))
        assert client.receive().data["timestamp"] == 1234


@pytest.mark.parametrize(
    ("language", "rate", "seconds", "cause"),
    [("xx", 16000, 1, "language"), ("en", 1, 1, "rate"), ("en", None, 1, "rate"), ("en", 16000, 4, "3 seconds")],
)
def test_a_refusal_comes_at_once_and_audio_stop_is_still_answered(port, monkeypatch, language, rate, seconds, cause):
    monkeypatch.setattr(dictation, "LONGEST_SECONDS", 3)
    with Client(port) as client:
        client.send(Transcribe(language=language), *[AudioChunk(rate, 2, 1, pcm(say("hello"), pause(seconds)))] * 2)
        assert cause in client.receive().data["text"]
        client.send(AudioStop())
        assert client.receive().data == {"text": ""}
        assert client.transcribe(pcm(say("hello"))).data["text"] == "hello"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"GET / HTTP/1.1", "not a Wyoming event"),
        (b"[1]", "not a Wyoming event"),
        (b"[" * 50_000, "not a Wyoming event"),
        (b'{"type": "ping", "data": 1}', "not a Wyoming event"),
        (b'{"type": "ping", "data_length": "x"}', "not a Wyoming event"),
        (b"x" * 200_000, "65536 bytes at most"),
        (b'{"type": "ping", "data_length": 70000}', "data may be 65536 bytes"),
        (json.dumps({"type": "audio-chunk", "payload_length": 2**40}).encode(), "16777216 bytes at most"),
    ],
    ids=lambda value: str(value[:24]),
)
def test_a_broken_client_is_told_why_and_harms_no_other(port, line, cause):
    with Client(port) as client:
        client.socket.sendall(line + b"\n")
        assert cause in client.receive().data["text"]
        assert client.receive() is None
    assert is_served(port)


def test_silent_and_stalled_clients_lock_no_one_out(port, monkeypatch):
    monkeypatch.setattr(wire, "STREAMING_SECONDS", 1000)
    with ExitStack() as stack, Client(port) as speaking:
        speaking.stream(pcm(say("first half")))
        speaking.send(Ping())
        speaking.receive()
        idle = [stack.enter_context(Client(port)) for _ in range(2 * server.MOST_CONNECTIONS)]
        idle[-1].socket.sendall(b'{"type": "audio-chunk", "payload_length": 100}\nhalf')
        assert is_served(port)
        assert idle[0].receive() is None
        speaking.send(AudioStop())
        assert speaking.receive().data["text"] == "first half"


def test_a_flood_is_slowed_but_audio_is_not(port, monkeypatch):
    delays = []
    monkeypatch.setattr(connection, "time", SimpleNamespace(sleep=delays.append))
    with Client(port) as client:
        client.transcribe(pcm(say("hello"), pause(2)), chunk_bytes=320)
        assert delays == []
        client.send(*[Detect()] * 2 * connection.FREE_EVENTS, Ping())
        client.receive()
    assert len(delays) >= connection.FREE_EVENTS


def test_one_client_too_many_is_refused(port, monkeypatch):
    monkeypatch.setattr(wire, "STREAMING_SECONDS", 1000)
    monkeypatch.setattr(server, "MOST_CONNECTIONS", 1)
    with Client(port) as busy:
        busy.transcribe(pcm(say("hello")))
        with Client(port) as extra:
            assert "all of them are busy" in extra.receive().data["text"]


def test_a_silent_client_is_dropped_in_the_end(port, monkeypatch):
    monkeypatch.setattr(wire, "SILENT_SECONDS", 0.01)
    with Client(port) as silent:
        assert silent.receive() is None
