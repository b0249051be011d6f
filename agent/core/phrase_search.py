"""Finds a wake phrase or a keyword in what Whisper wrote."""

from collections.abc import Sequence
from itertools import chain

from anyascii import anyascii
from rapidfuzz.distance import Indel, Levenshtein

from agent.core.intents.lexicon import lexicon_of
from agent.core.intents.text import Heard
from agent.core.words import Word, join, keys, letters

SPELLING_SIMILARITY = 0.8
SOUND_SIMILARITY = 0.6
SURE_PHRASE = -0.8
PHRASE_LEAD = 1.5
SPELLING_SLACK = 2
"""Letters that Whisper may add to a name: "Jarvis's", "Harkened"."""


def find_phrase(words: Sequence[Word], phrase: str) -> slice | None:
    """The run of words that is most like the phrase, if any is at all. Latin letters let homophones meet."""
    wanted = letters(anyascii(phrase))
    spelt = [letters(anyascii(word.text)) for word in words]
    runs = [slice(start, end) for start in range(len(words)) for end in range(start + 1, len(words) + 1)]
    likeness = [Indel.normalized_similarity("".join(spelt[run]), wanted) for run in runs]
    return runs[likeness.index(max(likeness))] if max(likeness, default=0) >= SOUND_SIMILARITY else None


def only_starts_a_word(words: Sequence[Word], phrase: str) -> bool:
    """As "Alexa" starts "Alexandra". Only in Latin letters: Korean joins a particle to a name that is called."""
    last = letters(phrase.split()[-1])
    extra_letters = [len(key) - len(last) for key in keys(words) if key.startswith(last)]
    return last.isascii() and min(extra_letters, default=0) > SPELLING_SLACK


def is_more_than(words: Sequence[Word], keyword: str, keyword_log_prob: float, language: str) -> bool:
    """Whether Whisper heard the keyword with other words, as in "don't stop", or is sure of some other phrase.

    It also makes "you go" of a lone "go". Then it finds the keyword about as likely to open the audio.
    """
    # A short window makes Whisper repeat itself.
    once = list({word.key: word for word in reversed(words)}.values())[::-1]
    said, wanted = letters(join(once)), letters(keyword)
    if said == wanted or len(once) <= len(keyword.split()):
        return False
    log_probs = [p for word in once for p in word.log_probs]
    is_negated = forbids(once, keyword, language)
    if not (is_negated or said.startswith(wanted)) and sum(log_probs) - keyword_log_prob < PHRASE_LEAD:
        return False
    return wanted in keys(once) or sum(log_probs) / len(log_probs) > SURE_PHRASE


def forbids(words: Sequence[Word], keyword: str, language: str) -> bool:
    """Whether any of these negates a keyword. A plain answer does not: "No, stop!" means stop."""
    harmless = {letters(keyword), *chain(*lexicon_of(language).answers)}
    return bool(Heard(join(word for word in words if word.key not in harmless), language).negations())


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
