"""Tells what was said from what Whisper made up. Each check's name is the `reason` that users see."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from agent.core.audio import Samples, samples, seconds
from agent.core.words import Decode, Word, is_spaced, keys, letters

LONG_SPEECH = samples(1.3)
LONG_SPEECH_FIRST_TOKEN = -1.0
"""A sentence is not lost for a hard first word."""
PROBABILITY_FLOOR = 1e-3
MAX_LETTERS_PER_SECOND = 32
MAX_SYLLABLE_BLOCKS_PER_SECOND = 14
LOOP_WORDS = 3
LOOP_CHARACTERS = 5
ECHO_PHRASES = 3
MIN_CONFIDENCE = 0.3

# A logistic fit of the share of right words on the mean log probability, in English.
CONFIDENCE_BIAS = 3.9
CONFIDENCE_SLOPE = 6.9
CONFIDENCE_SPARE_TOKENS = 2
"""A lone word scores low just for its choice of capitals, so the mean is taken as if over more tokens."""

# What ends the videos that Whisper learnt from, as bare letters. No one says these to a house.
SIGN_OFF = re.compile(
    r"(thanks|thankyou(somuch|verymuch)?)forwatching|(please|likeand|forgetto)subscribe|subscribeto(my|our|the)channel"
    r"|seeyouinthenext(video|one)|(subtitles?|captions|captioning|transcription|transcribed)by|amaraorg"
    r"|시청해주셔서|구독과좋아요|좋아요와구독|다음영상에서|자막제공|자막by|[mk]b[cs]뉴스"
    r"|[谢謝]{2}(大家)?[观觀收]看|感[谢謝](您的)?[观觀收]看|[点點][赞贊讚][订訂][阅閱]|字幕(由|by|志[愿願]者|[组組]|[制製]作)"
)
# What Whisper writes for noise, but people also say. These need better evidence than other text.
FILLER = re.compile(
    r"(thankyou(verymuch)?|thanks|you|bye|okay|oh|ah|uh|um|so|the|yeah|[hm]+|ha|huh|ugh|wow|im?|imsorry"
    r"|감사합니다|고맙습니다|[네아음어으]|[谢謝]{2}(大家)?|[嗯啊哈好呃哦])+"
)


@dataclass(frozen=True, slots=True)
class Evidence:
    decode: Decode
    speech: Samples
    """From the first frame of speech to the last."""
    voice: float
    """How sure the voice detector was at its best, from 0 to 1."""
    language: float
    """Whisper's probability that this is a language it was told to expect. On noise it cannot tell."""
    prompt: str = ""
    called: bool = False
    """A wake phrase came just before."""
    confirmed: bool = False
    """Two decodes gave this text."""
    spotted: bool = False
    """The keyword CNN heard this very word."""
    commanded: bool = False
    """It is a sentence of the grammar, and no prompt led to it. What Whisper makes of noise hardly ever is."""


def confidence(words: Sequence[Word]) -> float:
    """The share of these words that can be expected to be right."""
    log_probs = [log_prob for word in words for log_prob in word.log_probs]
    mean = sum(log_probs) / (len(log_probs) + CONFIDENCE_SPARE_TOKENS)
    return 1 / (1 + math.exp(-(CONFIDENCE_BIAS + CONFIDENCE_SLOPE * mean)))


def repeats_from(decode: Decode) -> int | None:
    """The index of the word at which the text starts to say something again."""
    size = LOOP_WORDS if is_spaced(decode.language) else LOOP_CHARACTERS
    said = keys(decode.words)
    runs = [tuple(said[at : at + size]) for at in range(len(said) - size + 1)]
    return next((at for at, run in enumerate(runs) if run in runs[:at]), None)


def loops(decode: Decode) -> bool:
    """People repeat a few words. A loop runs into the token limit, doubles the text, or is half repeats."""
    said = keys(decode.words)
    pairs = Counter(zip(said, said[1:], strict=False))  # noqa: RUF007
    in_repeats = sum(count for count in pairs.values() if count > 1)
    said_twice = bool(said) and said == 2 * said[: len(said) // 2]
    return (
        decode.end_log_prob is None or said_twice or (repeats_from(decode) is not None and 2 * in_repeats > len(said))
    )


def speech_odds(evidence: Evidence) -> float:
    """Log odds that this is speech: a logistic fit on single words against noise that passed the voice detectors."""
    decode = evidence.decode
    if not decode.words:
        return -math.inf
    is_long = evidence.speech > LONG_SPEECH
    return (
        1.66 * _logit(evidence.voice)
        - 0.97 * _logit(decode.no_speech)
        + 0.86 * _logit(evidence.language)
        + 1.31 * (max(decode.log_probs[0], LONG_SPEECH_FIRST_TOKEN) if is_long else decode.log_probs[0])
        # The voice detector grows sure of real speech as it goes on, but not of music or babble.
        - 3.0 * (is_long and not evidence.called)
        - 1.52 * bool(FILLER.fullmatch(letters(decode.text)))
        + 0.46 * evidence.confirmed
        + 3.0 * (evidence.spotted or (evidence.commanded and evidence.confirmed))
        - 1.3
    )


def _logit(probability: float) -> float:
    return math.log((probability + PROBABILITY_FLOOR) / (max(0, 1 - probability) + PROBABILITY_FLOOR))


def no_speech(evidence: Evidence) -> bool:
    return speech_odds(evidence) < 0


def repetition(evidence: Evidence) -> bool:
    return evidence.decode.end_log_prob is None


def too_many_words(evidence: Evidence) -> bool:
    said = letters(evidence.decode.text)
    spoken_seconds = sum(
        1 / (MAX_SYLLABLE_BLOCKS_PER_SECOND if ord(letter) >= 0x3000 else MAX_LETTERS_PER_SECOND) for letter in said
    )
    return spoken_seconds > seconds(evidence.speech) + 0.15


def echoed_prompt(evidence: Evidence) -> bool:
    said = letters(evidence.decode.text)
    phrases = [letters(phrase) for phrase in re.split("[,，]", evidence.prompt)]
    # "Kitchen, bed light" can be said. A run of three phrases in the prompt's own order is read off it.
    runs = ("".join(phrases[at : at + ECHO_PHRASES]) for at in range(len(phrases) - ECHO_PHRASES + 1))
    return said in "".join(phrases) and any(run in said for run in runs)


def is_read_off(text: str, examples: Sequence[str]) -> bool:
    said = letters(text)
    return any(said in example or example in said for example in map(letters, examples))


def stock_phrase(evidence: Evidence) -> bool:
    return bool(SIGN_OFF.search(letters(evidence.decode.text)))


def low_confidence(evidence: Evidence) -> bool:
    return confidence(evidence.decode.words) < MIN_CONFIDENCE


CHECKS = (no_speech, repetition, stock_phrase, echoed_prompt, too_many_words, low_confidence)


def objection(evidence: Evidence) -> str | None:
    """The name of the first check that fails."""
    return next((check.__name__ for check in CHECKS if check(evidence)), None)
