"""The small pieces of the core."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.agreement import Captions, covering_length
from agent.core.audio import FRAME, samples
from agent.core.diagnosis import fault, grave_fault
from agent.core.endpointing import Endpointer
from agent.core.language import likely_languages
from agent.core.peaks import PeakFinder
from agent.core.phrase_search import after_phrase, is_more_than
from agent.core.phrases import language_of, written
from agent.core.ring import RingBuffer
from agent.core.sound import Sound
from agent.core.subtitles import render
from agent.core.tape import Tape
from agent.core.words import Word, join, sounds_complete
from agent.core.workload import Effort, Workload
from agent.events import TimedWord, Transcript


def words(text):
    return [Word(" " + word, (0.0,)) for word in text.split()]


@given(st.integers(1, 20), st.lists(st.integers(0, 50), max_size=12), st.integers(-5, 300), st.integers(0, 60))
def test_the_ring_holds_exactly_the_newest_samples(capacity, sizes, start, length):
    ring, total = RingBuffer(capacity), 0
    for size in sizes:
        ring.write(np.arange(total, total + size, dtype=np.float32))
        total += size
    held = range(max(0, total - capacity), total)
    assert ring.read(start, start + length).tolist() == [at for at in range(start, start + length) if at in held]


@given(st.lists(st.lists(st.sampled_from(["on", "off", "the", "light"]), max_size=8), max_size=8))
def test_captions_never_take_back_what_was_stable(readings):
    captions, promised = Captions(), ""
    for reading in readings:
        text, stable = captions.feed(words(" ".join(reading)))
        assert text.startswith(stable)
        assert stable.startswith(promised)
        promised = stable


def test_captions_follow_a_reading_that_splits_words_otherwise():
    captions = Captions()
    captions.feed(words("a twelve ounce"))
    assert captions.feed(words("a twelve ounce lat")) == ("a twelve ounce lat", "a twelve ounce")
    assert captions.feed(words("A twelve-ounce latte"))[0] == "a twelve ounce latte"


def test_a_loop_is_cut_where_the_draft_ended():
    assert covering_length(words("by Allah replied he by Allah replied"), words("Ma'ala replied he")) == 4


@pytest.mark.parametrize(("text", "complete"), [('"Go."', True), ("好。", True), ("so...", False), ("with a", False)])
def test_sounds_complete(text, complete):
    assert sounds_complete(text) == complete


@pytest.mark.parametrize(
    ("text", "left"),
    [("Jarvis, Jarvis, go", "go"), ("Hey Harkin go", "go"), ("call Jarvis", "call Jarvis"), ("jars away", "jars away")],
)
def test_a_repeated_phrase_is_left_out(text, left):
    assert join(after_phrase(words(text), ["jarvis", "hey harken"])) == left


@pytest.mark.parametrize(
    ("heard", "keyword_log_prob", "more"),
    [
        ("Don't stop.", -1, True),
        ("We stop.", -6, True),
        ("Stop it now.", -0.1, True),
        ("You stop.", -1, False),
        ("Stop. Stop.", -1, False),
        ("Stomp", -6, False),
        ("", -6, False),
    ],
)
def test_a_keyword_must_stand_alone(heard, keyword_log_prob, more):
    assert is_more_than(words(heard), "stop", keyword_log_prob, "en") == more


def test_a_phrase_is_listened_for_in_its_own_script():
    assert [language_of(p, ["zh-TW", "en"]) for p in ("헤이 누리", "小愛同學", "Jarvis")] == ["ko", "zh-TW", "en"]
    assert [written(p) for p in ("hey harken!", "OK GLaDOS")] == ["Hey Harken", "OK GLaDOS"]


def test_one_word_keeps_the_last_language_and_a_sentence_does_not():
    heard = {"en": 0.2, "ko": 0.7, "zh": 0.001}
    assert likely_languages(heard, "en", samples(0.4)) == ["en", "ko"]
    assert likely_languages(heard, "en", samples(2)) == ["ko", "en"]


def test_a_slow_machine_drops_partials_first_and_recovers():
    workload, efforts = Workload(), []
    for took in [0.2] * 5 + [2] * 20 + [0.2] * 40:
        workload.record(samples(5), took)
        efforts += [workload.effort] if efforts[-1:] != [workload.effort] else []
    assert efforts == [Effort.FULL, Effort.NO_PARTIALS, Effort.NO_SECOND_LOOK, Effort.NO_PARTIALS, Effort.FULL]


def test_a_first_word_that_the_detector_missed_is_found_by_its_level():
    tape = Tape()
    for level in [-60] * 30 + [-25] * 10 + [-60] * 2 + [-25] * 8:
        tape.record(np.zeros(FRAME, np.float32), Sound(0, level))
    assert tape.onset(tape.now) == 30 * FRAME


def test_a_bad_microphone_is_named():
    rng = np.random.default_rng(0)
    syllables = np.sin(np.arange(64 * FRAME) / 1000) ** 4
    clear = (0.1 * syllables * rng.normal(size=len(syllables))).astype(np.float32)
    spectrum = np.fft.rfft(clear)
    spectrum[len(spectrum) // 2 :] = 0
    spoilt = [
        clear,
        (clear * 30).clip(-1, 1),
        clear / 300,
        np.fft.irfft(spectrum),
        clear + rng.normal(0, 0.05, len(clear)),
    ]
    assert list(map(fault, spoilt)) == [None, "clipped", "too_quiet", "muffled", "noise_or_echo"]


def test_only_bad_clipping_and_a_halls_echo_are_grave():
    rng = np.random.default_rng(0)
    syllables = np.pad(np.sin(np.arange(64 * FRAME) / 1000) ** 4, (8 * FRAME, 0))
    in_a_hall = np.convolve(syllables[::16], np.exp(-np.arange(2000) / 400)).repeat(16)[: len(syllables)] / 400
    clear, echoing = ((0.1 * level + 1e-4) * rng.normal(size=len(level)) for level in (syllables, in_a_hall))
    sounds = [
        clear,
        (clear * 6).clip(-1, 1),
        clear + rng.normal(0, 0.05, len(clear)),
        (clear * 50).clip(-1, 1),
        echoing,
    ]
    assert list(map(grave_fault, sounds)) == [None, None, None, "clipped", "noise_or_echo"]


def test_subtitles_break_at_sentences_and_keep_text_as_text():
    timed = [("A", 3599, 3600), (" <b>.", 3600, 3601.5), (" Bye.", 3602, 3603.25)]
    timed = tuple(TimedWord(word=word, start=start, end=end) for word, start, end in timed)
    events = [Transcript(source="x", text="A <b>. Bye.", language="en", confidence=1, latency_ms=0, words=timed)]
    assert list(render(events, "srt")) == [
        "1\n00:59:59,000 --> 01:00:01,500\nA <b>.\n",
        "2\n01:00:02,000 --> 01:00:03,250\nBye.\n",
    ]
    assert list(render(events, "vtt"))[:2] == ["WEBVTT\n", "00:59:59.000 --> 01:00:01.500\nA &lt;b&gt;.\n"]


@pytest.mark.parametrize(
    ("probabilities", "peaks"),
    [
        ([0.1, 0.05, 0.3, 0.2, 0.6, 0.95, 1.0], [(1.0, 7)]),
        ([0.1, 0.4, 0.2, *[0.1] * 6], [(0.4, 3)]),
        ([1.0] * 12, [(1.0, 2), (1.0, 11)]),
    ],
)
def test_a_weak_peak_waits_for_a_sure_one_and_a_sure_one_is_tried_again(probabilities, peaks):
    finder = PeakFinder()
    found = [finder.feed(probability, (frame + 1) * FRAME) for frame, probability in enumerate(probabilities)]
    assert [(peak.probability, peak.end // FRAME) for peak in found if peak] == peaks


@pytest.mark.parametrize(("floor_db", "is_babble"), [(-40, True), (-70, False)])
def test_only_in_noise_is_fainter_and_less_sure_speech_taken_for_babble(floor_db, is_babble):
    endpointer = Endpointer(0)
    for sound in [Sound(0, floor_db)] + 30 * [Sound(0.99, -20)] + 60 * [Sound(0.9, -28)]:
        endpointer.feed(sound)
    assert (endpointer.pause > samples(1)) == is_babble
