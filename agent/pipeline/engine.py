"""All the models and the grammar, loaded once and shared by every stream."""

from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate

from agent.config import Config
from agent.core.intents import Matcher
from agent.core.intents.lexicon import family
from agent.core.intents.schema import Sentences
from agent.core.pace import CONVERSATION, Pace
from agent.core.words import is_spaced
from agent.io.templates import load_matcher
from agent.models.clips import read_reference
from agent.models.store import model_folder
from agent.models.whisper import Cue, Whisper
from agent.pipeline.calibration import calibrate
from agent.pipeline.ears import Ears
from agent.pipeline.recognizer import Recognizer

REMEMBERED_PHRASES = 64
"""A worker meets its satellites' phrases as they come."""
PROMPT_TOKENS = 150
"""Each costs time in every decode, and long speech needs room for its own context."""


@dataclass(frozen=True)
class Grammar:
    matcher: Matcher | None
    """None with intents off."""
    prompts: dict[tuple[str, str, bool], str]
    """Filled as they are asked for."""


class Engine(Ears):
    def __init__(self, config: Config, live: bool, pace: Pace = CONVERSATION) -> None:
        # What the user can get wrong comes before what may need a download.
        super().__init__(config, live, pace)
        self.reload_grammar(config)
        speech = config.speech
        quick = Whisper(model_folder(speech.model, wait=live))
        has_two = speech.careful_model != speech.model
        careful = Whisper(model_folder(speech.careful_model, wait=live)) if has_two else quick
        for language in config.languages:
            quick.tokenizer(language), careful.tokenizer(language)
        self.recognizer = Recognizer(quick, careful, live)
        self.chance = lru_cache(REMEMBERED_PHRASES + len(self.phrases))(partial(calibrate, self.recognizer))
        for phrase in self.phrases:
            self.chance(phrase)

    def warm_up(self) -> None:
        """The first decode of each model is slow, and no user should be the one to wait for it."""
        self.recognizer.warm_up(read_reference(), Cue(self.config.languages[0]))

    def reload_grammar(self, config: Config, learned: Sentences | None = None) -> None:
        """Keeps the old one if this raises."""
        wanted = config.intents.builtin or config.intents.paths or config.homeassistant.url
        self.grammar = Grammar(load_matcher(config.intents, self.config.languages, learned) if wanted else None, {})

    def matcher_for(self, language: str) -> Matcher | None:
        """None with intents off, or for a language that is not in the config, as a Wyoming client may ask for."""
        known = any(family(language) == family(own) for own in self.config.languages)
        return self.grammar.matcher if known else None

    def prompt(self, area: str, language: str, everyday: bool = False) -> str:
        """The words to expect in this room, as many as the budget holds."""
        grammar, key = self.grammar, (area, language, everyday)
        if key not in grammar.prompts:
            matcher = self.matcher_for(language)
            expected = matcher.prompt_phrases(language, area) if matcher else []
            expected += matcher.everyday_words(language) if matcher and everyday else []
            phrases = list(dict.fromkeys([*self.config.speech.vocabulary, *expected]))[:PROMPT_TOKENS]
            totals = accumulate(self.recognizer.quick.count_tokens(f" {phrase},") for phrase in phrases)
            kept = [phrase for phrase, total in zip(phrases, totals, strict=True) if total <= PROMPT_TOKENS]
            comma, stop = (", ", ".") if is_spaced(language) else ("，", "。")
            listed = (phrase + (" " if phrase.endswith(stop) else comma) for phrase in kept[:-1])
            grammar.prompts[key] = "".join(listed) + kept[-1].removesuffix(stop) + stop if kept else ""
        return grammar.prompts[key]
