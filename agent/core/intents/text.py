"""Cuts text into tokens whose keys are equal where the speech is: across case, script and digits."""

import re
import unicodedata
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from hassil.util import CJK, fold_case

from agent.core.intents.lexicon import family, lexicon_of
from agent.core.intents.numbers import NUMBER, parse_number, spoken_forms
from agent.core.script import to_script

# Spacing means little in these scripts, so that each character is a token.
_UNSPACED = CJK + "\u0e01-\u0e4e"
# Python's \w leaves out accents and vowel signs.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0ddf"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])"
_TOKEN = re.compile(rf"(?P<number>{NUMBER})|(?P<letters>(?:['’]?{_LETTER})+)|[{_UNSPACED}%％°+&]|(?<=\d)[/:~-](?=\d)")
UNSPACED = re.compile(f"[{_UNSPACED}]")
_LETTERS_PER_SYLLABLE = 2.5


class Token(NamedTuple):
    key: str
    start: int
    end: int
    is_letters: bool
    number: float | None
    """Set if written in digits. The key is then the number in words."""


def tokenize(text: str, language: str) -> list[Token]:
    tokens = []
    for found in _TOKEN.finditer(text):
        number = parse_number(found[0]) if found["number"] else None
        forms = () if number is None else spoken_forms(number, language)
        key = key_of(forms[0], language) if forms and not re.search(r"\d", forms[0]) else _fold(found[0], language)
        tokens.append(Token(key, found.start(), found.end(), bool(found["letters"]), number))
    return tokens


def key_of(text: str, language: str) -> str:
    return "".join(token.key for token in tokenize(text, language))


@lru_cache(maxsize=16384)
def _fold(word: str, language: str) -> str:
    key = fold_case(unicodedata.normalize("NFKC", word)).replace("'", "").replace("’", "")
    if family(language) == "zh":
        key = to_script(key, "zh")
    return lexicon_of(language).spellings.get(key, key)


class Heard:
    """A text to match. A position is an index into `key`, which has no spaces."""

    def __init__(self, text: str, language: str) -> None:
        self.text = unicodedata.normalize("NFC", text)
        self.language = language
        self.lexicon = lexicon_of(language)
        self.tokens = tokenize(self.text, language)
        self.key = "".join(token.key for token in self.tokens)
        self.edges = [0, *accumulate(len(token.key) for token in self.tokens)]
        """The position of each token, then of the end."""
        self.token_at = {position: index for index, position in enumerate(self.edges)}
        self.inside_digits = {
            start + offset
            for token, start in zip(self.tokens, self.edges, strict=False)
            if token.number is not None
            for offset in range(1, len(token.key))
        }
        """No slot starts or ends here: 25 is not 20 and 5."""
        self._letters = [0, *accumulate(_LETTERS_PER_SYLLABLE if UNSPACED.match(c) else 1 for c in self.key)]
        self.spoken = "".join(
            " " * (index > 0 and self.starts_word(index)) + token.key for index, token in enumerate(self.tokens)
        )
        """The keys, spaced as they were heard. A lexicon's patterns see this."""

    def starts_word(self, index: int) -> bool:
        return index == 0 or self.tokens[index - 1].end < self.tokens[index].start

    def letters(self, start: int, end: int) -> float:
        """How much speech lies between two positions, in any script."""
        return self._letters[end] - self._letters[start]

    def find(self, pattern: str) -> set[int]:
        """The positions that a lexicon's pattern covers."""
        return {
            index - self.spoken.count(" ", 0, index)
            for found in re.finditer(pattern, self.spoken)
            for index in range(*found.span())
            if self.spoken[index] != " "
        }

    def negations(self) -> set[int]:
        # A question can hold a negation's word: 会不会.
        return self.find(self.lexicon.negation) - self.find(self.lexicon.question)
