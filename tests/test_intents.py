"""Matching against the built-in sentences, in English, Korean and Chinese."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.config import IntentsConfig
from agent.core.intents import Command, Refusal, tuning
from agent.io.templates import load_matcher

LISTS = {
    "name": [
        *["bed light", "ceiling fan", "lamp 2", "Party Time", "ecobee", "do not disturb", "garage door"],
        *["스탠드", "에어컨", "空调", "前门"],
        {"name": "front door", "domain": "lock"},
        {"name": "현관문", "domain": "lock"},
        {"name": "big one", "domain": "cover", "device_class": "garage"},
        {"name": "side gate", "domain": "switch"},
        {"name": "porch door", "domain": "light"},
    ],
    "area": ["Kitchen", "office", "bedroom", "거실", "안방", "客厅"],
}
LIGHTS = {"domain": "light"}


def load(languages=("en", "ko", "zh"), **config):
    return load_matcher(IntentsConfig(**{"lists": LISTS, **config}), languages)


@pytest.fixture(scope="module")
def matcher():
    return load()


@pytest.fixture(scope="module")
def unlocker():
    return load(allow_unlock=True)


def language_of(text):
    return "en" if text.isascii() else "ko" if any("가" <= letter <= "힣" for letter in text) else "zh"


def match(matcher, text, score=None):
    return matcher.match(text, language_of(text), "kitchen", score)


def audio(likelihoods, others=-40.0):
    return lambda sentences: [likelihoods.get(sentence, others) for sentence in sentences]


def gullible(sentences):
    """Likes the nearest sentence as much as the heard one."""
    return [-1.0, -1.0] + [-40.0] * (len(sentences) - 2)


def deaf(sentences):
    raise AssertionError(f"The audio was asked about {sentences}")


@pytest.mark.parametrize(
    ("text", "name", "slots"),
    [
        ("Turn on the bed light.", "HassTurnOn", {"name": "bed light"}),
        ("Uh, turn off the bedlight, please", "HassTurnOff", {"name": "bed light"}),
        ("turn on the lights", "HassTurnOn", {"area": "Kitchen", **LIGHTS}),
        ("turn on the lights in the office", "HassTurnOn", {"area": "office", **LIGHTS}),
        ("set the bed light to 50%", "HassLightSet", {"name": "bed light", "brightness": 50}),
        ("set the bed light to a hundred percent", "HassLightSet", {"name": "bed light", "brightness": 100}),
        ("set the ceiling fan to fifty-five%", "HassFanSetSpeed", {"name": "ceiling fan", "percentage": 55}),
        ("set ecobee to 20.5 degrees", "HassClimateSetTemperature", {"name": "ecobee", "temperature": 20.5}),
        ("volume down by ten percent", "HassSetVolumeRelative", {"area": "Kitchen", "volume_step": -10}),
        ("turn on lamp two", "HassTurnOn", {"name": "lamp 2"}),
        ("run party time", "HassTurnOn", {"name": "Party Time"}),
        ("turn on do not disturb", "HassTurnOn", {"name": "do not disturb"}),
        ("Play Don't Stop.", "HassMediaSearchAndPlay", {"area": "Kitchen", "search_query": "Don't Stop"}),
        ("lock the front door", "HassTurnOn", {"name": "front door"}),
        ("close the garage door", "HassTurnOff", {"name": "garage door"}),
        ("turn off the porch door", "HassTurnOff", {"name": "porch door"}),
        ("is the front door unlocked", "HassGetState", {"name": "front door", "state": "unlocked"}),
        ("lamp 2 off in 5 minutes", "HassStartTimer", {"conversation_command": "lamp 2 off", "minutes": 5}),
        ("거실불 켜 줘", "HassTurnOn", {"area": "거실", **LIGHTS}),
        ("안방 불을 꺼 주세요.", "HassTurnOff", {"area": "안방", **LIGHTS}),
        ("스탠드 밝기를 오십 퍼센트로 설정해줘", "HassLightSet", {"name": "스탠드", "brightness": 50}),
        ("두 시간 타이머 맞춰줘", "HassStartTimer", {"hours": 2}),
        ("打開客廳的燈。", "HassTurnOn", {"area": "客厅", **LIGHTS}),
        ("请帮我打开空调", "HassTurnOn", {"name": "空调"}),
        ("设置两分钟计时器", "HassStartTimer", {"minutes": 2}),
    ],
)
def test_exact_commands_need_no_audio(matcher, text, name, slots):
    command = match(matcher, text, deaf)
    assert (command.name, command.exact, command.confidence) == (name, True, 1)
    assert json.dumps(command.slots, sort_keys=True) == json.dumps(slots, sort_keys=True)


@pytest.mark.parametrize(
    ("heard", "mended"),
    [
        ("Turn on the bad light.", "Turn on the bed light."),
        ("turn on the kitchin lights", "turn on the kitchen lights"),
        ("set a timer for 5 minuets", "set a timer for 5 minutes"),
        ("turn off the bad light in five minutes", "turn off the bed light in five minutes"),
        ("스텐드 켜줘", "스탠드 켜줘"),
        ("打开客听的灯", "打开客厅的灯"),
    ],
)
def test_sound_alikes_are_mended_without_audio(matcher, heard, mended):
    command, meant = match(matcher, heard), match(matcher, mended)
    assert (command.name, command.slots, command.text) == (meant.name, meant.slots, mended)
    assert (command.exact, command.finished) == (False, meant.finished)
    assert 0 < command.confidence < 1


@pytest.mark.parametrize("heard", ["We have a glass of cold elderflower", "May I have a glass of cold elder"])
def test_only_the_audio_can_mend_a_mumbled_opening_or_a_lost_ending(tmp_path, heard):
    template = "(can|may) I have a glass of cold elderflower"
    (tmp_path / "drinks.yaml").write_text(f"intents: {{Pour: {{data: [{{sentences: ['{template}']}}]}}}}")
    bar, meant = load(["en"], paths=[tmp_path]), "May I have a glass of cold elderflower"
    assert match(bar, heard, audio({heard: -2, meant: -6})).text == meant
    assert match(bar, heard, audio({heard: -2, meant: -14})) == match(bar, heard) == Refusal("no_match")


NEVER_ACT = {
    "negated": """don't unlock the door|do not turn on the bed light|never turn off the lights
        |don't turn off the bed light in five minutes|add milk not to my list|turn on the bed light, no
        |hey please don't pizza timer status|불 켜지 마|거실 불 안 켜|현관문 열지 말아 줘|不要打开客厅的灯|别开灯
        |五分钟后不要关闭空调|把牛奶不要加到购物清单""",
    "not_allowed": """unlock the front door|unlock the back door|turn off the front door|open the garage door
        |turn on the garage door|open the gate|open the office door|set the garage door to 50%|open big one
        |close the big one to 30%|turn on the side gate|turn off the side gate
        |unlock the front door in 5 minutes|현관문 잠금 해제해줘|차고문 열어|뒷문 열어줘|打开前门|把车库门打开|开门""",
    "no_match": """turn on the red light|turn on the dead light|turn on the bathroom lights|turn on lamp 3
        |turn off the lights in the attic|lock the back door|turn on the bed light tomorrow|bed light
        |turn on the bed light for five minutes|set a timer for 5 days|set a timer for 150 minutes
        |set the temperature to -5|set the bed light to 20.05|turn off the lights in the|turn the bed light
        |of the bed light|the bed light is on|did you turn on the bed light|turn on the bed light off
        |I'll be there in five minutes|who is the president|turn off all the lights except the kitchen|...|
        |천천히|거실 불 켰어?|내일 거실 불 켜줘|주방 불 켜줘|打开餐厅的灯|明天打开空调|明天会不会下雨|关上空调""",
}


@pytest.mark.parametrize("score", [None, gullible])
@pytest.mark.parametrize(
    ("text", "reason"), [(text.strip(), why) for why, texts in NEVER_ACT.items() for text in texts.split("|")]
)
def test_these_never_act(matcher, text, reason, score):
    assert match(matcher, text, score) == Refusal(reason)


@pytest.mark.parametrize(
    "text",
    [
        "turn of the bed light",
        "set a timer for fiften minutes",
        "set a timer for twenty to minutes",
        "and lock the front door",
        "onlock the front door",
        "set the ecobee to 20",
        "거실 불 껴 줘",
    ],
)
def test_a_text_between_two_commands_is_ambiguous(matcher, text):
    assert match(matcher, text) == Refusal("ambiguous")


def test_a_slip_between_two_names_is_ambiguous():
    two = load(["en"], lists={"name": ["bed light", "bud light"]})
    assert match(two, "turn on the bad light") == Refusal("ambiguous")


def test_opposites_need_clear_audio(matcher):
    heard, on, off = (f"Turn {word} the bed light." for word in ("of", "on", "off"))
    assert match(matcher, heard, audio({heard: -3, off: -3, on: -12})).name == "HassTurnOff"
    assert match(matcher, heard, audio({heard: -3, off: -12, on: -3})).name == "HassTurnOn"
    assert match(matcher, heard, audio({heard: -3, off: -3, on: -4.5})) == Refusal("ambiguous")


@pytest.mark.parametrize("likelihood", [-20.0, float("nan")])
def test_the_audio_can_refuse_a_mend(matcher, likelihood):
    heard = "turn on the bad light"
    assert match(matcher, heard, audio({heard: -1}, others=likelihood)) == Refusal("no_match")


def test_an_unlisted_name_is_mended_only_if_the_audio_prefers_it(matcher):
    heard = "turn on the dead light"
    command = match(matcher, heard, audio({heard: -5, "turn on the bed light": -2}))
    assert command.slots == {"name": "bed light"}


def test_the_audio_is_asked_once_about_a_few_sentences_and_never_about_talk(matcher):
    asked = []
    match(matcher, "set a timer for fiften minuets", lambda texts: asked.append(texts) or gullible(texts))
    [sentences] = asked
    assert sentences[0] == "set a timer for fiften minuets"
    assert {"set a timer for fifteen minutes", "set a timer for fifty minutes"} <= set(sentences)
    assert len(sentences) <= tuning.MAX_CANDIDATES + 1
    assert match(matcher, "we walked along the river until dark", deaf) == Refusal("no_match")


@pytest.mark.parametrize("text", ["unlock the front door", "open the garage door", "현관문 잠금 해제", "打开前门"])
def test_allowed_unlocking_waits_for_the_full_pause(unlocker, text):
    assert match(unlocker, text).finished is False


@pytest.mark.parametrize("score", [None, gullible])
@pytest.mark.parametrize("text", ["unlock the frunt door", "unlock the back door", "open the garrage door"])
def test_unlocking_is_never_mended(unlocker, text, score):
    assert isinstance(match(unlocker, text, score), Refusal)


def test_a_plain_name_is_guarded_in_a_language_with_no_word_lists():
    german = load(["de"], lists={"name": ["Garagentor", "Stehlampe"]})
    assert german.match("öffne das Garagentor", "de") == Refusal("not_allowed")
    assert german.match("schalte die Stehlampe ein", "de").slots == {"name": "Stehlampe"}


@pytest.mark.parametrize(
    ("text", "finished"),
    [
        ("turn off the bed light", True),
        ("turn off the bed light please", True),
        ("please turn on the lights in the office", True),
        ("set the bed light to 20 percent", True),
        ("add apples to my shopping list", True),
        ("에어컨 좀 꺼줘", True),
        ("打开客厅的灯", True),
        ("turn on the lights", False),
        ("set the bed light to twenty", False),
        ("set a timer for 3 hours", False),
        ("play some jazz", False),
        ("pause", False),
    ],
)
def test_a_command_is_finished_when_nothing_could_change_it(matcher, text, finished):
    assert match(matcher, text).finished is finished


@pytest.mark.parametrize("other", ["bed light strip", {"name": "bed light", "domain": "switch"}])
def test_a_name_that_another_repeats_or_extends_is_not_finished(other):
    crowded = load(["en"], lists={"name": ["bed light", other], "area": ["office"]})
    assert match(crowded, "turn off the bed light").finished is False


@pytest.mark.parametrize(
    ("text", "unfinished"),
    [
        *[(text, True) for text in ("set a timer for", "Set a timmer for", "turn off the", "turn on the bed")],
        *[(text, True) for text in ("add apples to my", "거실 불", "打开客厅的")],
        *[(text, False) for text in ("turn on the lights", "turn on the bad light", "the", "", "please")],
        *[(text, False) for text in ("we walked home", "put it down and come over here at once", "今天很冷")],
    ],
)
def test_the_start_of_a_sentence_is_unfinished(matcher, text, unfinished):
    assert matcher.is_unfinished(text, language_of(text)) is unfinished


def test_the_prompt_starts_with_this_rooms_names():
    lists = {"name": ["desk lamp", "office fan", "스탠드"], "area": ["hall", "office"]}
    phrases = load(["en"], lists=lists).prompt_phrases("en", "Office")
    assert phrases[:4] == ["office fan", "office", "desk lamp", "hall"]
    assert "timer" not in phrases
    assert "스탠드" not in phrases


def test_a_long_text_is_refused_unsearched(matcher):
    assert match(matcher, "play " + "la " * 1000) == Refusal("no_match")
    assert match(matcher, "don't play " + "la " * 1000) == Refusal("negated")


@pytest.mark.parametrize("text", ["please " * 70, "거실" + "을이가" * 160])
def test_a_word_repeated_for_a_whole_line_is_no_command(matcher, text):
    assert match(matcher, text) == Refusal("no_match")


def test_threads_share_a_fresh_matcher(matcher):
    texts = ["turn on the bad light", "set a timer for 5 minuets", "turn off the lights in the office"] * 4
    fresh = load(["en"])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: match(fresh, text), texts)) == [match(matcher, t) for t in texts]


WORDS = "turn on off the bed light front door unlock open garage in 5 minutes of a set to 50% please".split()  # noqa: SIM905


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=7))
def test_any_text_is_answered_and_none_unlocks(matcher, words):
    result = matcher.match(" ".join(words), "en", "kitchen", gullible)
    if isinstance(result, Command):
        assert 0 < result.confidence <= 1
        opened = [("HassTurnOff", "front door"), ("HassTurnOn", "garage door")]
        assert (result.name, result.slots.get("name")) not in opened


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from(["turn on the bed light", "lock the front door", "set a timer for 5 minutes"]),
    st.sampled_from(["not", "don't", "never", "tomorrow", "unless"]),
    st.integers(0, 6),
)
def test_a_word_that_changes_the_meaning_stops_a_command_anywhere(matcher, text, word, index):
    words = text.split()
    words.insert(index, word)
    assert isinstance(match(matcher, " ".join(words), gullible), Refusal)


@pytest.mark.parametrize(
    ("text", "is_exact"),
    [
        ("turn on the bed light", True),
        ("turn on the bad light", False),
        ("unlock the front door", False),
        ("turn on the", False),
    ],
)
def test_an_exact_command_needs_no_mending_and_is_allowed(matcher, text, is_exact):
    assert matcher.is_exact_command(text, "en", "kitchen") == is_exact
