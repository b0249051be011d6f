"""Waking, listening and the controls, on scripted speech."""

from dataclasses import replace
from itertools import takewhile

import pytest

from agent.core.audio import samples
from agent.core.messages import ArmKeywords, Listen, Lost, Mute, Speaking
from agent.core.sound import Sound
from agent.core.words import Word
from agent.io.files import read_file
from agent.pipeline.calibration import Chance
from tests.fakes import FakeKeywords, FakeVad, FakeWindow, pause, say
from tests.scripted import HOUSE, OPEN_MIC, Scripted, frames_of

pytestmark = pytest.mark.usefixtures("fake_models")

NO_INTENTS = "intents.builtin = false\n"
WAKE = ("wake", "jarvis")


@pytest.mark.parametrize("gap", [0, 0.2, 0.45, 0.7, 2, 5])
def test_a_command_follows_the_wake_phrase_after_any_pause(gap):
    room = Scripted(NO_INTENTS).hear(pause(1), say("Jarvis"), pause(gap), say("good morning house."), pause(1))
    assert room.story == [WAKE, ("transcript", "good morning house.")]
    assert len({event.utterance for event in room.events if event.type != "state"}) == 1
    assert [event.state for event in room.of_type("state")] == ["idle", "listening", "idle"]


def test_a_wake_followed_by_nothing_is_rejected():
    assert Scripted().hear(say("Jarvis"), pause(7)).story == [WAKE, ("rejected", "no_speech")]


def test_a_cough_after_the_wake_does_not_use_it_up():
    room = Scripted(NO_INTENTS).hear(say("Jarvis"), pause(1), say("*cough*"), pause(1), say("good night."), pause(1))
    assert room.story == [WAKE, ("transcript", "good night.")]


def test_calling_again_wakes_again():
    room = Scripted(NO_INTENTS).hear(say("Jarvis"), pause(2), say("Jarvis good night."), pause(1))
    assert room.story == [WAKE, ("rejected", "no_speech"), WAKE, ("transcript", "good night.")]


def test_no_word_outside_the_woken_utterance_leaves():
    room = Scripted(NO_INTENTS).hear(
        say("my secret is this Jarvis good night."), pause(1), say("another secret."), pause(1), spare_time=True
    )
    assert room.story == [WAKE, ("transcript", "good night.")]
    assert room.of_type("partial")
    assert not any("secret" in event.to_json() for event in room.events)


def test_a_failed_confirmation_is_silent_and_does_not_deafen():
    room = Scripted(NO_INTENTS).hear(pause(1), say("harvest"), pause(0.3))
    assert room.story == []
    assert room.hear(say("Jarvis good night."), pause(1)).story == [WAKE, ("transcript", "good night.")]


@pytest.mark.parametrize("before", [pause(1), say("so as I was saying to you")])
def test_a_typed_phrase_needs_no_cnn(before):
    room = Scripted(NO_INTENTS + 'wake.phrases = [{ text = "hey harken", language = "de" }]')
    room.hear(before, say("Hey Harken gute Nacht Haus."), pause(1))
    assert room.story == [("wake", "hey harken"), ("transcript", "gute Nacht Haus.")]
    assert room.of_type("transcript")[0].language == "de"


@pytest.mark.parametrize("phrase", ["Jarvis", "Harken"])
@pytest.mark.parametrize(("ending", "wakes"), [("", True), ("'s", True), ("onian", False)])
def test_in_talk_a_longer_word_does_not_pass_for_the_phrase(monkeypatch, phrase, ending, wakes):
    room = Scripted(f'{NO_INTENTS}wake.phrases = ["{phrase}"]')
    monkeypatch.setattr(FakeWindow, "_word", lambda _, text: Word(f" {text}{ending * (text == phrase)}", (-0.01,)))
    room.hear(say(f"so as I was saying {phrase} good night."), pause(1))
    assert bool(room.of_type("wake")) == wakes


def test_only_a_call_amid_talk_waits_for_what_follows():
    room = Scripted(NO_INTENTS)
    assert room.hear(pause(1), say("Jarvis"), pause(0.1)).story == [WAKE]
    assert room.restart().hear(say("so as I was saying Jarvis"), pause(0.1)).story == []
    assert room.hear(pause(0.2)).story == [WAKE]


def test_a_typed_phrase_is_found_where_the_reading_of_the_talk_stops_short(monkeypatch):
    room, decode = Scripted(NO_INTENTS + 'wake.phrases = ["harken"]'), FakeWindow.decode

    def stop_at_the_call(window, cue, max_tokens):
        whole = decode(window, cue, max_tokens)
        before = tuple(takewhile(lambda word: word.key != "harken", whole.words))
        return replace(whole, words=before) if max_tokens else whole

    monkeypatch.setattr(FakeWindow, "decode", stop_at_the_call)
    assert room.hear(say("so as I was saying to you Harken"), pause(1)).story == [("wake", "harken")]


def test_listen_takes_one_utterance_that_starts_in_time():
    room = Scripted(NO_INTENTS).tell(Listen()).hear(pause(7), say("yes please."), pause(1), say("private."), pause(1))
    assert room.story == [("transcript", "yes please.")]
    room.restart().tell(Listen()).hear(pause(8.5), say("too late."), pause(1))
    assert room.story == [("rejected", "no_speech")]


def test_mute_rejects_the_utterance_and_decodes_nothing():
    room = Scripted(NO_INTENTS).hear(say("Jarvis turn on")).tell(Mute(True))
    decodes = len(room.engine.recognizer.quick.lengths)
    room.tell(Listen()).hear(say("Jarvis good night."), pause(1)).tell(Mute(False)).hear(say("private."), pause(1))
    assert room.story == [WAKE, ("rejected", "muted")]
    assert len(room.engine.recognizer.quick.lengths) == decodes
    assert [event.state for event in room.of_type("state")][-2:] == ["muted", "idle"]


def test_a_reply_is_not_heard_and_listen_waits_for_its_end():
    room = Scripted(NO_INTENTS).tell(Speaking(True)).tell(Listen()).hear(say("which room?"), pause(0.1))
    assert room.tell(Speaking(False)).hear(say("the office."), pause(1)).story == [("transcript", "the office.")]


def test_speaking_times_out():
    room = Scripted(OPEN_MIC + NO_INTENTS).tell(Speaking(True)).hear(say("a reply."), pause(61), say("hello there."))
    assert room.hear(pause(1)).story == [("transcript", "hello there.")]


def test_neither_side_of_a_gap_acts():
    room = Scripted(OPEN_MIC + HOUSE).hear(say("please do not")).tell(Lost(samples(0.1)))
    assert room.hear(say("turn on the bed light."), pause(1)).story == [
        ("gap", "overflow"),
        ("rejected", "gap"),
        ("transcript", "turn on the bed light."),
        ("unmatched", "cut_off"),
    ]


def test_the_end_of_the_stream_ends_the_speech():
    room = Scripted(NO_INTENTS).hear(say("Jarvis good night"))
    room.session.close()
    assert room.story == [WAKE, ("transcript", "good night")]


@pytest.mark.parametrize(("floor_db", "story"), [(-70.0, []), (-35.0, [WAKE])])
def test_a_sure_cnn_makes_up_for_an_unclear_phrase_only_in_noise(monkeypatch, floor_db, story):
    monkeypatch.setattr(FakeVad, "feed", lambda _, frame: Sound(float(frame.any()), -20 if frame.any() else floor_db))
    monkeypatch.setattr("agent.pipeline.wake.grave_fault", lambda _: None)
    monkeypatch.setattr("agent.pipeline.wake._clarity", lambda *_, **__: 0.5)
    assert Scripted().hear(pause(1), say("Jarvis"), pause(0.5)).story == story


@pytest.mark.parametrize(("talk", "wakes"), [("", True), ("and so we went on to see", False)])
def test_an_unclear_typed_phrase_wakes_out_of_quiet_but_not_amid_talk(monkeypatch, talk, wakes):
    room, score = Scripted('wake.phrases = ["hey harken"]'), FakeWindow.score
    room.engine.chance = lambda _: Chance(-30, -30)
    monkeypatch.setattr("agent.pipeline.wake.grave_fault", lambda _: None)
    monkeypatch.setattr(FakeWindow, "score", lambda *given: [one - 15 for one in score(*given)])
    room.hear(pause(1), *([say(talk), pause(0.3)] if talk else []), say("Hey Harken"), pause(0.6))
    assert bool(room.of_type("wake")) == wakes


@pytest.mark.parametrize(("said", "wakes"), [("Hello my dear old Harken", True), ("hark now", False)])
def test_a_spelling_in_the_prompt_does_not_help_a_sound_too_short_for_the_phrase(monkeypatch, said, wakes):
    room = Scripted('wake.phrases = ["hello my dear old harken"]')
    room.engine.chance = lambda _: Chance(-30, -30)
    monkeypatch.setattr(FakeWindow, "score", lambda _, __, cue: [-1 if cue.prompt else -18])
    assert bool(room.hear(pause(1), say(said), pause(0.1)).of_type("wake")) == wakes


@pytest.mark.parametrize(
    ("chance", "clarity", "spelt_out", "wakes"),
    [(-30, 0.5, -9, True), (-14, 0.5, -1, False), (-14, 0.72, -9, True), (-30, 0.4, -1, True), (-30, 0.4, -9, False)],
)
def test_how_clear_a_typed_phrase_must_be_depends_on_how_rare_its_spelling_is(
    monkeypatch, chance, clarity, spelt_out, wakes
):
    room = Scripted('wake.phrases = ["hey harken"]')
    room.engine.chance = lambda _: Chance(chance, chance)
    monkeypatch.setattr("agent.pipeline.wake.grave_fault", lambda _: None)
    monkeypatch.setattr(FakeWindow, "score", lambda _, __, cue: [spelt_out if cue.prompt else chance * (1 - clarity)])
    assert bool(room.hear(pause(1), say("Hey Harken"), pause(0.4)).of_type("wake")) == wakes


def test_whisper_is_told_the_words_to_choose_among_and_the_second_model_is_not_waited_for(monkeypatch):
    room, score, prompts = Scripted('keywords.words = ["stop"]'), FakeWindow.score, []
    room.engine.recognizer.careful.lengths.clear()
    monkeypatch.setattr(FakeWindow, "score", lambda *given: prompts.append(given[-1].prompt) or score(*given))
    monkeypatch.setattr("agent.pipeline.spotter.Spotter.peaks", lambda *_: {"jarvis": 0.6, "stop": 0.4})
    assert room.hear(pause(1), say("stop"), pause(1)).story == [("keyword", "stop")]
    assert prompts == ["Jarvis. Stop. Go.", ""]
    assert room.engine.recognizer.careful.lengths == []


@pytest.mark.parametrize(
    ("before", "gap", "acts"),
    [
        ("please don't", 0.6, False),
        ("do not", 0.9, False),
        ("no", 0.6, True),
        ("don't like it", 0.6, True),
        ("don't", 1.5, True),
    ],
)
def test_a_negation_reaches_a_keyword_across_a_short_pause(before, gap, acts):
    room = Scripted('keywords.words = ["stop"]').hear(pause(1), say(before), pause(gap), say("stop"), pause(1))
    assert room.story == [("keyword", "stop")] * acts


@pytest.mark.parametrize(("said", "acts"), [("don't", False), ("goal", True)])
def test_a_negation_does_not_pass_for_a_keyword_that_it_sounds_like(monkeypatch, said, acts):
    monkeypatch.setattr("agent.pipeline.spotter.Spotter.peaks", lambda *_: {"go": 0.95})
    monkeypatch.setattr(FakeWindow, "score", lambda _, texts, __: [-1] * len(texts))
    assert Scripted('keywords.words = ["go"]').hear(pause(1), say(said), pause(1)).story == [("keyword", "go")] * acts


@pytest.mark.parametrize("crowd_probability", [0.2, 1.0])
@pytest.mark.parametrize(
    ("said", "acts"), [("stop", True), ("we had to stop", False), ("stop at the shop", False), ("go", False)]
)
def test_a_keyword_is_found_by_its_loudness_where_a_crowd_fools_the_voice_detector(
    monkeypatch, crowd_probability, said, acts
):
    monkeypatch.setattr(FakeVad, "feed", lambda _, frame: Sound(crowd_probability, -20.0 if frame.any() else -33.0))
    monkeypatch.setattr(FakeKeywords, "lingers", 8)
    room = Scripted('keywords.words = ["stop"]').hear(pause(3), say(said), pause(2))
    assert room.story == [("keyword", "stop")] * acts


@pytest.mark.parametrize("lingers", [4, 6, 8, 12])
def test_a_keyword_that_both_its_pause_and_its_loudness_mark_acts_once(monkeypatch, lingers):
    monkeypatch.setattr(FakeKeywords, "lingers", lingers)
    assert Scripted('keywords.words = ["stop"]').hear(pause(1), say("stop"), pause(1)).story == [("keyword", "stop")]


@pytest.mark.parametrize(("elsewhere", "word"), [([0, 0.9, 0], "stop"), ([0, 0, 0.9], "go")])
def test_what_the_cnn_hears_at_other_speeds_settles_a_tie(monkeypatch, elsewhere, word):
    monkeypatch.setattr("agent.pipeline.spotter.Spotter.peaks", lambda *_: {"stop": 0.5, "go": 0.5})
    monkeypatch.setattr(FakeKeywords, "at_other_speeds", lambda *_: [[elsewhere]] * 4)
    monkeypatch.setattr(FakeWindow, "score", lambda _, texts, __: [-1] * len(texts))
    room = Scripted('keywords.words = ["stop", "go"]').hear(pause(1), say("hum"), pause(1))
    assert room.story == [("keyword", word)]


def test_a_keyword_acts_once_and_only_on_its_own():
    room = Scripted('keywords.words = ["stop"]').hear(pause(1), say("stop"), pause(1), say("go"), pause(1))
    room.hear(say("we had to stop"), pause(1), say("stop at the shop"), pause(1), say("well"), pause(0.3), say("stop"))
    assert room.hear(pause(1)).story == [("keyword", "stop")]


def test_a_negated_keyword_does_not_act():
    assert Scripted('keywords.words = ["stop"]').hear(pause(1), say("don't stop"), pause(1)).story == []


def test_whisper_cannot_turn_a_keyword_into_its_opposite(monkeypatch):
    monkeypatch.setattr("agent.pipeline.spotter.Spotter.peaks", lambda *_: {"go": 0.9, "stop": 0.5})
    assert Scripted('keywords.words = ["stop", "go"]').hear(pause(1), say("stop"), pause(1)).story == []


def test_a_keyword_must_rise_above_the_sound_before_it(monkeypatch):
    monkeypatch.setattr(FakeVad, "feed", lambda _, frame: Sound(float(frame.any()), -20.0 if frame.any() else -24.0))
    assert Scripted('keywords.words = ["stop"]').hear(pause(1), say("stop"), pause(1)).story == []


def test_armed_keywords_expire():
    room = Scripted().tell(ArmKeywords(("go",), samples(3))).hear(pause(1), say("go"), pause(3), say("go"), pause(1))
    assert room.story == [("keyword", "go")]


def test_a_decode_that_raises_is_rejected_and_the_next_works(capsys):
    room = Scripted(NO_INTENTS).hear(say("Jarvis my secret."))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(room.engine.recognizer, "draft", lambda *_: int("my secret"))
        room.hear(pause(2))
    room.hear(say("Jarvis good night."), pause(1))
    assert room.story == [WAKE, ("rejected", "error"), WAKE, ("transcript", "good night.")]
    logged = "".join(capsys.readouterr())
    assert "ValueError" in logged
    assert "secret" not in logged


def test_audio_that_has_waited_too_long_does_not_act():
    room = Scripted(HOUSE, live=True).hear(say("Jarvis turn on the bed light."))
    room.session.feed([frame._replace(arrived=frame.arrived - 6) for frame in frames_of(pause(1))])
    assert room.story == [WAKE, ("rejected", "late")]


def test_an_outcome_has_its_timings():
    transcript = Scripted(HOUSE).hear(say("Jarvis turn on the bed light."), pause(1)).of_type("transcript")[0]
    assert {"pause", "backlog", "queue", "encode", "decode", "match"} == set(transcript.timings_ms)
    assert transcript.latency_ms == transcript.timings_ms["pause"] + transcript.timings_ms["backlog"]


@pytest.mark.parametrize(("toml", "kept"), [("", 0), ("debug.keep_utterances = 2", 2)])
def test_only_the_last_woken_utterances_are_kept_and_only_on_request(tmp_path, toml, kept):
    room = Scripted(NO_INTENTS + toml, live=True)
    for _ in range(3):
        room.hear(say("not for you."), pause(1), say("Jarvis good night."), pause(1))
    room.hear(say("Jarvis a secret")).tell(Mute(True))
    files = sorted((tmp_path / "state").rglob("*.wav"))
    last = [event.utterance for event in room.of_type("transcript")][3 - kept :]
    assert sorted(file.stem.rpartition("-")[2] for file in files) == sorted(last)
    assert all(file.stat().st_mode & 0o077 == 0 and len(read_file(file)) < samples(2.2) for file in files)


@pytest.mark.parametrize("draft_too", [True, False])
def test_a_command_is_heard_though_whisper_stops_after_the_wake_phrase(monkeypatch, draft_too):
    decode = FakeWindow.decode

    def stopping(window, cue, limit):
        stops = cue.lead.endswith(",") and (draft_too or window._careful)
        return replace(decode(window, cue, limit), words=()) if stops else decode(window, cue, limit)

    monkeypatch.setattr(FakeWindow, "decode", stopping)
    room = Scripted(NO_INTENTS).hear(say("Jarvis and a very good nice>night to you."), pause(1))
    assert room.story == [WAKE, ("transcript", "and a very good night to you.")]


def test_the_cnn_rests_when_every_phrase_is_typed(monkeypatch):
    room = Scripted(NO_INTENTS + 'wake.phrases = ["harken"]')
    monkeypatch.setattr(FakeKeywords, "feed", lambda *_: pytest.fail("The CNN ran."))
    assert room.hear(pause(1), say("Harken good night."), pause(1)).story[0] == ("wake", "harken")


def test_frames_may_gather_only_until_someone_calls():
    room = Scripted(NO_INTENTS)
    naps = [room.hear(audio).session.nap_seconds for audio in (pause(1), say("well then"), say("Jarvis good night"))]
    assert naps[0] > naps[1] > naps[2] == 0
