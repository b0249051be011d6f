"""Tells what was said from what Whisper made up. Each check's name is the `reason` that users see."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from agent.core.audio import Samples, seconds
from agent.core.words import Decode, Word, is_spaced, keys, letters

SURE_VOICE = 0.9
"""Silero's peak on nearly all real speech, and on little else."""
NO_SPEECH_LIMIT = 0.6
MAX_LETTERS_PER_SECOND = 32
MAX_SYLLABLE_BLOCKS_PER_SECOND = 14
LOOP_WORDS = 3
LOOP_CHARACTERS = 5
ECHO_WORDS = 4
MIN_CONFIDENCE = 0.4

# A logistic fit of the share of right words on the mean log probability.
CONFIDENCE_BIAS = 3.6
CONFIDENCE_SLOPE = 3.4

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
    prompt: str


def confidence(words: Sequence[Word]) -> float:
    """The share of these words that can be expected to be right."""
    log_probs = [log_prob for word in words for log_prob in word.log_probs]
    return 1 / (1 + math.exp(-(CONFIDENCE_BIAS + CONFIDENCE_SLOPE * sum(log_probs) / len(log_probs))))


def repeats_from(decode: Decode) -> int | None:
    """The index of the word at which the text starts to say something again."""
    size = LOOP_WORDS if is_spaced(decode.language) else LOOP_CHARACTERS
    said = keys(decode.words)
    runs = [tuple(said[at : at + size]) for at in range(len(said) - size + 1)]
    return next((at for at, run in enumerate(runs) if run in runs[:at]), None)


def loops(decode: Decode) -> bool:
    """People repeat a few words. A loop runs into the token limit, or is half repeats."""
    said = keys(decode.words)
    pairs = Counter(zip(said, said[1:], strict=False))  # noqa: RUF007
    in_repeats = sum(count for count in pairs.values() if count > 1)
    return decode.end_log_prob is None or (repeats_from(decode) is not None and 2 * in_repeats > len(said))


def no_speech(evidence: Evidence) -> bool:
    decode = evidence.decode
    if not decode.words:
        return True
    doubts = (
        evidence.voice < SURE_VOICE,
        decode.no_speech > NO_SPEECH_LIMIT / 2,
        decode.no_speech > NO_SPEECH_LIMIT,
        decode.mean_log_prob < -1,
    )
    return sum(doubts) >= 2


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
    if said not in "".join(phrases):
        return False
    spans_phrases = not any(said in phrase for phrase in phrases)
    return (spans_phrases and len(evidence.decode.words) >= ECHO_WORDS) or evidence.voice < SURE_VOICE


def stock_phrase(evidence: Evidence) -> bool:
    said = letters(evidence.decode.text)
    weak = evidence.voice < SURE_VOICE or evidence.decode.no_speech > NO_SPEECH_LIMIT / 2
    return bool(SIGN_OFF.search(said) or (weak and FILLER.fullmatch(said)))


def low_confidence(evidence: Evidence) -> bool:
    return confidence(evidence.decode.words) < MIN_CONFIDENCE


CHECKS = (no_speech, repetition, stock_phrase, echoed_prompt, too_many_words, low_confidence)


def objection(evidence: Evidence) -> str | None:
    """The name of the first check that fails."""
    return next((check.__name__ for check in CHECKS if check(evidence)), None)
