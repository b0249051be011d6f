"""Users' sentence files: what they can say, and how their mistakes are reported."""

import argparse
import json
from pathlib import Path

import pytest

from agent.cli import match as match_command
from agent.config import IntentsConfig
from agent.core.intents import Refusal
from agent.errors import UsageError
from agent.io.templates import load_matcher

EXAMPLE = Path(__file__).parent.parent / "config" / "sentences.yaml"
PIZZA = """\
language: en
intents:
  OrderPizza:
    data:
      - sentences:
          - "<ask> (a|an) ([{size}];[{crust}]) pizza [with {topping}]"
expansion_rules:
  ask: "(order|can I have)"
lists:
  size: {values: [large, twelve inch, sixteen inch]}
  crust: {values: [thin crust, stuffed crust]}
  topping: {values: [mushrooms, iced peppers, {in: "(a lot|lots) of cheese", out: [cheese, 2]}]}
"""


@pytest.fixture
def load(tmp_path):
    def load(content, languages=("en",), **config):
        path = tmp_path / "mine.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_matcher(IntentsConfig(**{"paths": [path], "builtin": False, **config}), languages)

    return load


def one_sentence(sentence, intent="Mine", more=""):
    return f'intents:\n  {intent}:\n    data:\n      - sentences:\n          - "{sentence}"\n{more}'


def test_the_example_file_works_beside_the_built_in_sentences():
    matcher = load_matcher(IntentsConfig(paths=[EXAMPLE]), ["en-GB"])
    assert matcher.match("water the grass for ten minutes", "en-GB").slots == {"plants": "lawn", "minutes": 10}
    assert matcher.match("feed the cat", "en", "hall").slots == {"pet": "cat", "portion": "normal", "area": "hall"}
    assert matcher.match("feed the cat", "en") == Refusal("no_match")
    assert matcher.match("Take a note that I can't come.", "en").slots == {"note": "I can't come"}
    assert matcher.match("what time is it", "en").name == "HassGetCurrentTime"


@pytest.mark.parametrize("content", [PIZZA, "\ufeff" + PIZZA.replace("\n", "\r\n"), PIZZA.encode("utf-16")])
def test_parts_come_in_any_order_and_digits_equal_words(load, content):
    command = load(content).match("Order a thin-crust, 12-inch pizza with lots of cheese", "en")
    assert command.slots == {"crust": "thin crust", "size": "twelve inch", "topping": ["cheese", 2]}
    assert (command.exact, command.finished) == (True, True)


@pytest.mark.parametrize(
    ("heard", "mended"),
    [
        ("Older 60-inch, thin crossed pizza with mush rums?", "Order a 16-inch, thin crust pizza with mushrooms?"),
        ("And I have a large pizza with the ice peppers.", "Can I have a large pizza with iced peppers."),
        ("Order a large pizza with a lotta cheese", "Order a large pizza with a lot of cheese"),
    ],
)
def test_several_slips_are_mended_in_whispers_own_style(load, heard, mended):
    def score(sentences):
        return [{heard: -4, mended: -5}.get(sentence, -30) for sentence in sentences]

    assert load(PIZZA).match(heard, "en", score=score).text == mended


def test_a_template_with_several_lists_is_prompted_as_sentences_that_hold_all_its_words(load):
    matcher = load(PIZZA)
    examples = matcher.prompt_phrases("en")
    assert all(matcher.match(example, "en").exact for example in examples)
    for phrase in ("twelve inch", "sixteen inch", "thin crust", "stuffed", "Can I have", "Order", "mushrooms"):
        assert phrase in " ".join(examples)


@pytest.mark.parametrize("sentence", ["bake a {size} pizza", "turn on a {size} {crust} oven", "{size} {crust} {name}"])
def test_no_example_is_one_that_people_say_or_that_leans_to_an_opposite_or_a_device(load, sentence):
    matcher = load(one_sentence(sentence, more=PIZZA[PIZZA.index("lists:") :]), lists={"name": ["lamp"]})
    assert matcher.examples("en") == []
    assert {"twelve inch", "thin crust"} <= set(matcher.prompt_phrases("en"))


def test_a_template_may_hold_a_negation(load):
    assert load(one_sentence("do not wake me")).match("Do not wake me.", "en").name == "Mine"


def test_a_catch_all_takes_no_negated_or_forbidden_request(load):
    matcher = load(one_sentence("{query}", more="lists: {query: {wildcard: true}}"))
    assert matcher.match("tell me a joke", "en").slots == {"query": "tell me a joke"}
    assert matcher.match("don't turn it on", "en") == Refusal("negated")
    assert matcher.match("unlock the back door", "en") == Refusal("not_allowed")


@pytest.mark.parametrize(
    ("intent", "sentence", "text"),
    [
        ("UnlockShed", "let me in", "let me in"),
        ("HassToggle", "flip {name}", "flip shed"),
        ("HassTurnOff", "kill {area}", "kill hall"),
        ("Mine", "release {name}", "release shed"),
    ],
)
def test_the_users_own_routes_to_a_lock_are_guarded(load, intent, sentence, text):
    lists = {"name": [{"name": "shed", "domain": "lock"}], "area": ["hall"]}
    content = one_sentence(sentence, intent)
    assert load(content, lists=lists).match(text, "en") == Refusal("not_allowed")
    assert load(content, lists=lists, allow_unlock=True).match(text, "en").name == intent


def test_ranges_keep_their_step_and_multiplier(load):
    lists = "lists: {n: {range: {from: -10, to: 1000000, step: 5, multiplier: 0.1}}}"
    matcher = load(one_sentence("dial {n}", more=lists))
    slots = [matcher.match(f"dial {number}", "en").slots["n"] for number in ("-5", "fifteen", "250,000")]
    assert json.dumps(slots) == "[-0.5, 1.5, 25000]"
    assert matcher.match("dial 7", "en") == Refusal("no_match")


def test_a_folder_is_merged_by_language(tmp_path):
    files = {
        "en/a.yaml": one_sentence("paint it {shade}"),
        "en/b.yml": "lists: {shade: {values: [teal]}}",
        "en/responses.yaml": "responses: {intents: {}}",
        "en/empty.yaml": "# later",
        "en/._a.yaml": "\0",
        "ko/a.yaml": one_sentence("칠해"),
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content, "utf-8")
    config = IntentsConfig(paths=[tmp_path], builtin=False, lists={"shade": ["rose (pale)"]})
    matcher = load_matcher(config, ["en", "ko"])
    assert matcher.match("paint it teal", "en").slots == {"shade": "teal"}
    assert matcher.match("paint it rose pale", "en").slots == {"shade": "rose (pale)"}
    assert matcher.match("칠해", "ko").name == "Mine"
    assert matcher.match("칠해", "en") == Refusal("no_match")


def test_a_language_needs_no_built_in_sentences(load):
    assert load(one_sentence("aloha"), ["haw"], builtin=True).match("Aloha!", "haw").name == "Mine"


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (one_sentence("turn (on"), 5, "brackets"),
        (one_sentence("turn on] it"), 5, "brackets"),
        (one_sentence("turn {on"), 5, "brackets"),
        (one_sentence("turn {}"), 5, "brackets"),
        (one_sentence("..."), 5, "No words"),
        (one_sentence("paint {colr}"), 5, "Unknown list {colr}"),
        (one_sentence("<greet> you"), 5, "Unknown rule <greet>"),
        (one_sentence("dial {9..1:n}"), 5, "Empty range"),
        (one_sentence("<a>", more='expansion_rules:\n  a: "x <a>"'), 7, "refers to itself"),
        (one_sentence("hi", more='expansion_rules:\n  unused: "(x"'), 7, "brackets"),
        (one_sentence("{a}", more='lists:\n  a:\n    values:\n      - "(x|y"'), 9, "brackets"),
        (one_sentence("{a}", more="lists:\n  a:\n    values: [on]"), 8, "quotes"),
        (one_sentence("{a}", more="lists:\n  a:\n    range: {from: 5, to: 1}"), 8, "greater"),
        (one_sentence("{a}", more="lists:\n  a: {value: [x]}"), 7, "needs"),
        ("intents:\n  Mine:\n    data:\n      - sentences: hello", 4, "must be a list"),
        ("intents:\n  Mine:\n    data:\n      - sentence: [hello]", 4, "missing"),
        ("intents:\n  Mine:\n\tdata: []", 3, "not valid YAML"),
        (one_sentence("hi", "a/b"), 3, "MQTT"),
        ("intents: {}\nlanguage: English", 2, "language code"),
        ("intent: {}", 1, '"intents"'),
        ("- a list", 1, "keys"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_line(load, content, line, words):
    with pytest.raises(UsageError, match=rf"mine\.yaml, line {line}: ") as error:
        load(content)
    assert words in str(error.value)


def test_a_file_that_is_not_utf8_or_has_gone_is_reported(load, tmp_path):
    with pytest.raises(UsageError, match=r"mine\.yaml.*UTF-8"):
        load(one_sentence("café").encode("latin-1"))
    config = IntentsConfig(paths=[tmp_path / "mine.yaml"])
    config.paths[0].unlink()
    with pytest.raises(UsageError, match=r"Cannot read .*mine\.yaml"):
        load_matcher(config, ["en"])


def test_the_match_command_prints_an_event_for_each_text(tmp_path, capsys):
    config = tmp_path / "config.toml"
    config.write_text('sources = [{name = "hall"}]\nspeech.languages = ["en", "ko"]')
    parser = argparse.ArgumentParser()
    match_command.add_arguments(parser)
    texts = ["turn on the lights", "불 꺼줘", "불 켜지 마"]
    match_command.run(parser.parse_args(texts, argparse.Namespace(config=config)))
    on, off, negated = map(json.loads, capsys.readouterr().out.splitlines())
    assert (on["name"], on["slots"]["area"], off["name"]) == ("HassTurnOn", "hall", "HassTurnOff")
    assert (negated["type"], negated["reason"], negated["text"]) == ("unmatched", "negated", texts[2])
    with pytest.raises(UsageError, match="klingon"):
        match_command.run(parser.parse_args(["hi", "--language=klingon"], argparse.Namespace(config=config)))
