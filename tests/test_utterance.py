"""When speech ends, what it comes to, and how the window slides, on scripted speech."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.core.audio import samples
from agent.core.messages import Mute
from agent.core.sound import Sound
from agent.core.words import Word
from tests.fakes import FakeVad, FakeWindow, pause, say
from tests.scripted import HOUSE, OPEN_MIC, Scripted, frames_of
from tests.test_templates import PIZZA

pytestmark = pytest.mark.usefixtures("fake_models")


@pytest.fixture
def house():
    return Scripted(OPEN_MIC + HOUSE)


def numbered(count):
    return " ".join(f"w{index}" for index in range(count))


def test_a_finished_command_acts_at_the_first_short_pause(house):
    assert house.hear(say("turn off the bed light."), pause(0.42)).story[1:] == [("intent", "HassTurnOff")]


@pytest.mark.parametrize("breath", [0.1, 0.2, 0.3, 0.35])
def test_a_breath_does_not_end_a_finished_command(house, breath):
    house.hear(say("turn off the bed light."), pause(breath), say("in five minutes."), pause(1), spare_time=True)
    assert house.story[0] == ("transcript", "turn off the bed light. in five minutes.")
    assert ("intent", "HassTurnOff") not in house.story


def test_a_voice_that_resumes_during_the_decode_holds_the_command_back(house):
    house.hear(say("turn off the bed light."), pause(0.16), spare_time=True)
    house.session.feed(frames_of(pause(0.45), say("tomorrow.")))
    assert house.hear(pause(1)).story[1:] == [("unmatched", "no_match")]


def test_a_command_that_could_go_on_survives_a_hesitation(house):
    house.hear(say("turn on the lights."), pause(0.5), say("in the office."), pause(1))
    assert [intent.slots["area"] for intent in house.of_type("intent")] == ["office"]


@pytest.mark.parametrize(
    ("start", "hesitation", "rest"), [("set a timer for.", 1.2, "5 minutes."), ("I think that", 0.7, "it may rain.")]
)
def test_an_unfinished_sentence_survives_a_long_hesitation(house, start, hesitation, rest):
    assert house.hear(say(start), pause(hesitation), say(rest), pause(1)).story[0] == ("transcript", f"{start} {rest}")


def test_a_negation_is_not_parted_from_its_command(house):
    house.hear(say("Don't."), pause(0.9), say("turn on the bed light."), pause(1))
    assert house.story[1:] == [("unmatched", "negated")]


def test_unlocking_waits_for_the_full_pause():
    room = Scripted(OPEN_MIC + "intents.allow_unlock = true" + HOUSE).hear(say("unlock the front door."), pause(0.5))
    assert room.story == []
    assert [kind for kind, _ in room.hear(pause(1)).story] == ["transcript", "intent"]


def test_a_close_call_between_opposites_never_acts(house):
    assert house.hear(say("turn on/off the bed light."), pause(1)).story[1:] == [("unmatched", "ambiguous")]


def test_a_negation_that_one_model_heard_stops_the_command(house):
    assert house.hear(say("don't>now turn on the bed light."), pause(1)).story[1:] == [("unmatched", "ambiguous")]


def test_two_commands_from_two_models_act_only_if_the_second_is_clear(house, good_sound):
    assert house.hear(say("turn on>off~ the bed light."), pause(1)).story[1:] == [("unmatched", "ambiguous")]
    assert house.restart().hear(say("turn on>off the bed light."), pause(1)).story[1:] == [("intent", "HassTurnOff")]


def test_a_drafted_command_stands_where_the_second_look_is_hardly_likelier(house, good_sound):
    assert house.hear(say("turn off the bed light>dial~"), pause(1.5)).story[1:] == [("intent", "HassTurnOff")]
    house.restart().hear(say("turn off the bed light>dial"), pause(1.5))
    assert house.story[1:] == [("unmatched", "no_match")]


def test_words_that_only_the_second_look_heard_stop_a_drafted_command(house, good_sound):
    house.hear(say("turn off bed light >tomorrow."), pause(1.5))
    assert house.story[1:] == [("unmatched", "no_match")]


def test_a_short_command_that_the_draft_missed_still_acts_at_the_first_short_pause(house, good_sound):
    assert house.hear(say("what hour>time is it now?"), pause(0.42)).story[1:] == [("intent", "HassGetCurrentTime")]


@pytest.mark.parametrize(("last_word", "transcripts"), [("day.", 2), ("day.^", 1)])
def test_a_level_tune_keeps_talk_open_through_a_hesitation(house, last_word, transcripts):
    house.hear(say("what a fine"), say(last_word, quiet=True), pause(0.7), say("for a walk."), pause(1))
    assert len(house.of_type("transcript")) == transcripts


def test_bad_clipping_or_models_that_disagree_through_bad_sound_give_the_fault_and_no_words(house, monkeypatch):
    unsure = "what/but a/the fine/find {} day/they"
    assert house.hear(say(unsure.format("spring>sprung")), pause(1)).story == [("rejected", "clipped")]
    monkeypatch.setattr("agent.core.diagnosis.BADLY_CLIPPED_SHARE", 1)
    assert house.restart().hear(say(unsure.format("spring>sprung")), pause(1)).story[0][0] == "transcript"
    assert house.restart().hear(say(unsure.format("remarkably>June")), pause(1)).story == [("rejected", "clipped")]


def test_talk_from_before_a_mute_is_not_the_context_of_what_follows(house):
    house.hear(say("what a fine day."), pause(0.85)).tell(Mute(True)).tell(Mute(False))
    assert house.hear(say("good night to you."), pause(1.5)).story[2] == ("transcript", "good night to you.")
    assert house.engine.recognizer.careful.lengths == []


def test_an_example_in_the_prompt_must_be_heard_without_the_prompt(tmp_path, monkeypatch):
    (tmp_path / "pizza.yaml").write_text(PIZZA)
    room = Scripted(f'{OPEN_MIC}intents.paths = ["{tmp_path}/pizza.yaml"]')
    example, decode = room.engine.grammar.matcher.examples("en")[0], FakeWindow.decode
    assert room.hear(say(example), pause(1)).story[1:] == [("intent", "OrderPizza")]

    def echo(window, cue, limit):
        return decode(FakeWindow(say(example), False) if cue.prompt else window, cue, limit)

    monkeypatch.setattr(FakeWindow, "decode", echo)
    room.restart().hear(say("and so they all went home to bed for the night."), pause(1))
    assert room.story[1:] == [("unmatched", "no_match")]


def test_only_a_doubtful_draft_gets_a_second_look(house):
    house.hear(say("what a fine day."), pause(1))
    assert house.engine.recognizer.careful.lengths == []
    assert house.hear(say("what a find>fine night."), pause(1)).of_type("transcript")[1].text == "what a fine night."


@pytest.mark.parametrize(("text", "looks_again"), [("is the bed light on?", False), ("turn the bed light on.", True)])
def test_in_noise_a_command_must_be_clearer_than_a_question(house, monkeypatch, text, looks_again):
    monkeypatch.setattr(FakeVad, "feed", lambda _, frame: Sound(float(frame.any()), -20 if frame.any() else -35))
    monkeypatch.setattr(FakeWindow, "_word", lambda _, word: Word(f" {word}", (-0.35,)))
    assert house.hear(pause(1), say(text), pause(1.5)).of_type("intent")
    assert bool(house.engine.recognizer.careful.lengths) == looks_again


@pytest.mark.parametrize(
    ("word", "outcome"),
    [("pause>pause", "intent"), ("paws>paws", "rejected"), ("next>pause", "rejected"), ("paws>pause", "rejected")],
)
def test_a_faint_word_counts_only_if_both_models_hear_one_command(house, monkeypatch, good_sound, word, outcome):
    monkeypatch.setattr(FakeVad, "feed", lambda _, frame: Sound(0.55 * frame.any(), -20 if frame.any() else -70))
    decode = FakeWindow.decode
    monkeypatch.setattr(FakeWindow, "decode", lambda *args: replace(decode(*args), no_speech=0.98))
    assert house.hear(say(word), pause(2)).story[-1][0] == outcome


def test_running_talk_gets_a_second_look_however_sure_its_draft(house):
    house.hear(say(numbered(20) + "."), pause(1.2))
    assert house.engine.recognizer.careful.lengths


def test_an_unmatched_text_in_the_words_of_the_grammar_gets_a_second_look(house):
    assert house.hear(say("turn kitchen the office timer."), pause(1.5)).story[1:] == [("unmatched", "no_match")]
    assert house.engine.recognizer.careful.lengths


def test_a_finished_command_that_needs_a_second_look_still_acts_at_the_first_short_pause(house):
    house.hear(say("could you please turn off the bad>bed light."), pause(0.42))
    assert house.story[1:] == [("intent", "HassTurnOff")]


def test_talk_that_stops_at_full_voice_survives_a_hesitation(house):
    house.hear(say("what a fine day."), pause(0.7), say("for a walk."), pause(1))
    assert [event.text for event in house.of_type("transcript")] == ["what a fine day. for a walk."]


def test_a_television_neither_holds_the_utterance_open_nor_adds_words():
    room = Scripted(HOUSE).hear(say(numbered(10), quiet=True), say("Jarvis"), pause(0.1))
    room.hear(
        say("buy now", quiet=True), pause(0.1), say("turn on the bed light."), pause(0.1), say(numbered(4), quiet=True)
    )
    assert room.story[-1] == ("intent", "HassTurnOn")


def test_a_television_does_not_answer_for_a_caller_who_is_slow_to_speak(monkeypatch):
    monkeypatch.setattr("agent.core.caller.DUCKED", 1)
    room = Scripted(HOUSE).hear(say(numbered(10), quiet=True), say("Jarvis"), say("buy it all now.", quiet=True))
    room.hear(pause(0.5), say("turn on the bed light."), pause(1))
    assert room.story[1:] == [("transcript", "turn on the bed light."), ("intent", "HassTurnOn")]


def test_a_command_that_trails_off_is_heard_whole():
    room = Scripted(HOUSE).hear(say("Jarvis turn on the lights"), say("in the office.", quiet=True), pause(1))
    assert room.of_type("transcript")[0].text == "turn on the lights in the office."


def test_talk_that_never_pauses_ends_at_the_limit_after_a_wake():
    room = Scripted().hear(say("Jarvis " + numbered(200)), pause(1))
    assert [kind for kind, _ in room.story] == ["wake", "transcript", "unmatched"]
    assert room.story[-1] == ("unmatched", "cut_off")
    assert room.of_type("transcript")[0].end < 31


def test_unbroken_speech_loses_and_doubles_no_word_in_bounded_windows(house):
    house.hear(say(numbered(300)), pause(1.1))
    assert " ".join(event.text for event in house.of_type("transcript")) == numbered(300)
    assert {event.reason for event in house.of_type("unmatched")} == {"cut_off"}
    assert max(house.engine.recognizer.quick.lengths) < samples(8.5)


@settings(max_examples=25)
@given(
    script=st.lists(st.tuples(st.integers(1, 25), st.floats(0, 1.2)), min_size=1, max_size=7), seed=st.integers(0, 9)
)
def test_finals_are_the_same_however_audio_is_fed_and_partials_keep_their_promise(script, seed):
    room = Scripted(OPEN_MIC + "intents.builtin = false")
    words = iter(numbered(200).split())
    sentences = [" ".join(next(words) for _ in range(count)) for count, _ in script]
    audio = [piece for text, (_, gap) in zip(sentences, script, strict=True) for piece in (say(text), pause(gap))]
    unhurried = room.hear(*audio, pause(1.1), spare_time=True).story
    assert " ".join(text for _, text in unhurried) == " ".join(sentences)
    partials = room.of_type("partial")
    for index, earlier in enumerate(partials):
        assert all(
            later.text.startswith(earlier.stable) for later in partials[index:] if later.utterance == earlier.utterance
        )

    frames, rng = frames_of(*audio, pause(1.1)), np.random.default_rng(seed)
    room.restart()
    while frames:
        size = rng.integers(1, 60)
        room.session.feed(frames[:size])
        del frames[:size]
    assert room.story == unhurried


def test_word_times_are_in_the_streams_seconds():
    room = Scripted(OPEN_MIC + "speech.word_timestamps = true").hear(pause(2), say(numbered(40)), pause(1.1))
    starts = [word.start for word in room.of_type("transcript")[0].words]
    assert starts == pytest.approx(2 + 0.32 * np.arange(40), abs=0.05)
