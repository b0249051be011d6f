"""harken match: tries texts against the sentences, with no audio and no model."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("texts", nargs="+", metavar="TEXT", help="a sentence, in quotes")
    parser.add_argument("--language", help="default: each of the configured languages in turn")
    parser.add_argument("--source", metavar="ROOM", help="where it is said (default: the first source)")


def run(args: argparse.Namespace) -> None:
    from agent.config import SpeechConfig, command_line_values, load_config
    from agent.core.intents import Refusal
    from agent.core.meaning import meaning_event
    from agent.io.templates import load_matcher

    config = load_config(args.config)
    with command_line_values():
        languages = SpeechConfig(languages=(args.language,)).languages if args.language else config.languages
    source = args.source or config.first_room
    matcher = load_matcher(config.intents, languages)
    no_match = Refusal("no_match")
    for argument in args.texts:
        # A command line can hold bytes that are no text, which JSON cannot.
        text = argument.encode(errors="replace").decode()
        results = ((matcher.match(text, language, source), language) for language in languages)
        result, language = next((pair for pair in results if pair[0] != no_match), (no_match, languages[0]))
        print(meaning_event(result, source, text, language).to_json())
