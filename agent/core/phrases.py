"""Wake phrases as text: how they are written, how long they take, and where they end."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from agent.core.audio import Samples, samples
from agent.core.words import Word, letters

SCRIPTS = {"ko": "[가-힣]", "ja": "[ぁ-ヿ]", "zh": "[一-鿿]"}
SYLLABLE_SECONDS = 0.2
EDGE_SECONDS = 0.3
SPELLING_SIMILARITY = 0.8


def written(phrase: str) -> str:
    """As Whisper writes a call: capitalised like a name, unless the user chose the capitals."""
    phrase = phrase.strip(" .,!?。，！？")
    return " ".join(word[0].upper() + word[1:] for word in phrase.split()) if phrase.islower() else phrase


def language_of(phrase: str, languages: Sequence[str]) -> str:
    """Which language to listen for a phrase in, by its script."""
    for family, script in SCRIPTS.items():
        if re.search(script, phrase):
            return next((language for language in languages if language.startswith(family)), family)
    return "en" if phrase.isascii() and languages[0].startswith(tuple(SCRIPTS)) else languages[0]


def syllables(phrase: str) -> int:
    blocks = len(re.findall("|".join(SCRIPTS.values()), phrase))
    vowels = len(re.findall("[aeiouyà-æè-ïò-öø-ýаеёиоуыэюя]+", phrase.casefold()))
    return blocks + vowels or max(1, len(letters(phrase)) // 2)


def usual_length(phrase: str) -> Samples:
    return samples(EDGE_SECONDS + SYLLABLE_SECONDS * syllables(phrase))


def after_phrase(words: Sequence[Word], phrases: Sequence[str]) -> tuple[Word, ...]:
    """Drops a phrase that opens the text, where the speaker or Whisper has said it again."""
    for phrase in map(letters, phrases):
        likeness = [
            Levenshtein.normalized_similarity("".join(word.key for word in words[:count]), phrase)
            for count in range(min(len(words), len(phrase)) + 1)
        ]
        if max(likeness) >= SPELLING_SIMILARITY:
            return after_phrase(words[likeness.index(max(likeness)) :], phrases)
    return tuple(words)
