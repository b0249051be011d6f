from dataclasses import replace

import pytest

from agent.core.audio import samples
from agent.core.hallucination import Evidence, confidence, loops, objection
from agent.core.words import Decode, Word, rival_texts


def decode(text, log_prob=-0.2, no_speech=0.05, ended=True):
    words = tuple(Word(" " + word, (log_prob,)) for word in text.split())
    return Decode(words, "en", no_speech, -0.1 if ended else None)


def spoken(decoded, seconds=2.0, **others):
    return Evidence(decoded, samples(seconds), **{"voice": 0.995, "language": 0.95, **others})


@pytest.mark.parametrize(
    ("evidence", "reason"),
    [
        (spoken(decode("Turn on the light.")), None),
        (spoken(decode("Thank you."), 0.6, voice=0.95), None),
        (spoken(decode("Thank you.", -0.9, no_speech=0.5), 0.4, voice=0.8, language=0.4), "no_speech"),
        (spoken(decode("")), "no_speech"),
        (spoken(decode("on and on and on and", ended=False)), "repetition"),
        (spoken(decode("Thanks for watching!")), "stock_phrase"),
        (spoken(decode("Subtitles by the community")), "stock_phrase"),
        (spoken(decode("시청해 주셔서 감사합니다.")), "stock_phrase"),
        (spoken(decode("請不吝點贊 訂閱 轉發"), 3), "stock_phrase"),
        (spoken(decode("Sonos, Zigbee, office"), prompt="Sonos, Zigbee, office, hall."), "echoed_prompt"),
        (spoken(decode("Zigbee"), prompt="Sonos, Zigbee, office, hall."), None),
        (spoken(decode("I will see you again on Monday."), 0.3), "too_many_words"),
        (spoken(decode("wine of the ford in a gate", -1.2)), "low_confidence"),
    ],
)
def test_each_check_gives_its_name(evidence, reason):
    assert objection(evidence) == reason


def test_the_cnn_can_vouch_for_a_faint_word():
    faint = spoken(decode("up", -1.2, no_speech=0.45), 0.2, voice=0.8, language=0.6)
    assert (objection(faint), objection(replace(faint, spotted=True))) == ("no_speech", None)


@pytest.mark.parametrize(
    ("text", "looping"),
    [
        ("left left", True),
        ("go to bed go to bed go", True),
        ("ask what you can do and not what you can get for it", False),
    ],
)
def test_a_loop_is_more_than_a_repeated_phrase(text, looping):
    assert loops(decode(text)) == looping


def test_confidence_falls_with_the_score():
    assert 1 > confidence(decode("a b c", -0.1).words) > 0.9 > 0.5 > confidence(decode("a b c", -1.5).words) > 0


def test_only_another_word_is_a_rival():
    words = [Word(" Turn", (), " turn"), Word(" on", (), " off"), Word(" fan", (), ",")]
    assert rival_texts(words) == ["Turn off fan"]
