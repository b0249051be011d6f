"""Gathers the evidence on a reading, and decides whether to believe it, doubt it or look again."""

from dataclasses import dataclass, replace

from anyascii import anyascii
from rapidfuzz.distance import Indel

from agent.core import hallucination
from agent.core.audio import FRAME, Samples, samples, seconds
from agent.core.diagnosis import fault, grave_fault
from agent.core.sound import is_noisy
from agent.core.tape import Tape
from agent.core.words import Decode, letters
from agent.pipeline.recognizer import Reading
from agent.pipeline.room import Room

SURE_VOICE = 0.96
PLAIN_SPEECH = samples(0.7)
LIKELY_VOICE = 0.8
SURE_LANGUAGE = 0.95
SPOTTED = 0.5
SURE_ODDS = 3
HOPELESS_ODDS = -4

DOUBTFUL_MEAN = -0.27
WEAK_TOKEN = -1.15
"""A word dropped at either end shows as a weak first token or a weak end of text."""
HURRIED_WEAK_TOKEN = -1.5
DOUBTFUL_WEAK_SHARE = 1 / 22
"""One weak token in a command, but several in a long window."""
MIN_TOKENS_PER_SECOND = 2
SHAKY_CONFIDENCE = 0.75
"""Below this, text from audio with a plain fault is more likely wrong than its score says."""
DISPUTED_CONFIDENCE = 0.9
DISPUTED_LIKENESS = 0.8
DISPUTED_RANGE_DB = 20
CONFIDENCE_DESPITE_FAULT = 0.96
UNCLEAR = ("no_speech", "repetition", "low_confidence")
"""Objections that a bad microphone can explain."""


@dataclass(frozen=True)
class Span:
    """What the voice detectors heard in a stretch of the tape."""

    start: Samples
    end: Samples
    speech: Samples
    voice: float
    is_noisy: bool

    @classmethod
    def of(cls, tape: Tape, start: Samples, end: Samples) -> "Span":
        sounds = tape.sounds(start, end)
        voiced = [at for at, sound in enumerate(sounds) if sound.is_speech]
        speech = (voiced[-1] + 1 - voiced[0]) * FRAME if voiced else 0
        levels = [sound.level_db for sound in sounds] or [0]
        voice = max((sound.probability for sound in sounds), default=0)
        return cls(start, end, speech, voice, is_noisy(min(levels), max(levels)))

    @property
    def is_voice(self) -> bool:
        return self.voice >= LIKELY_VOICE

    @property
    def is_phrase(self) -> bool:
        return self.is_voice and self.speech >= PLAIN_SPEECH

    @property
    def is_plainly_speech(self) -> bool:
        return self.is_phrase and self.voice >= SURE_VOICE


@dataclass(frozen=True)
class Verdict:
    objection: str | None
    surely_speech: bool
    doubtful: bool
    """Whether a second look could change something."""
    is_noisy: bool = False
    likely_speech: bool = False


def judge(room: Room, reading: Reading, span: Span, called: bool) -> Verdict:
    decode = reading.decode
    if not decode.words:
        return Verdict("no_speech", surely_speech=False, doubtful=span.is_plainly_speech)
    evidence = replace(_evidence(room, reading, span), called=called)
    objection, odds = hallucination.objection(evidence), hallucination.speech_odds(evidence)
    shaky = objection is None and hallucination.confidence(decode.words) < SHAKY_CONFIDENCE
    if (shaky or objection in UNCLEAR) and span.is_phrase:
        objection = fault(room.tape.audio(span.start, span.end)) or objection
    weak = (
        hallucination.loops(decode)
        or decode.mean_log_prob < DOUBTFUL_MEAN
        or (
            sum(p < WEAK_TOKEN for p in decode.log_probs) >= DOUBTFUL_WEAK_SHARE * len(decode.log_probs)
            and (not room.hurried or min(decode.log_probs) < HURRIED_WEAK_TOKEN)
        )
        or len(decode.log_probs) < MIN_TOKENS_PER_SECOND * seconds(span.speech)
    )
    sure = odds >= SURE_ODDS
    doubtful = (odds > HOPELESS_ODDS or evidence.commanded) and (weak or not sure or objection is not None)
    return Verdict(objection, sure, doubtful, span.is_noisy, likely_speech=span.is_voice and odds >= 0)


def misleading_fault(room: Room, reading: Reading, span: Span, stands_alone: bool) -> str | None:
    """What is wrong with the sound, if that has likely put wrong words in a text that passes the filter.

    Each model makes up words of its own, so a dispute is a sign too. But only where the text `stands_alone`: in long
    talk a hole does more harm than a wrong word.
    """
    audio, confidence = room.tape.audio(span.start, span.end), hallucination.confidence(reading.decode.words)
    if not span.is_phrase or confidence >= CONFIDENCE_DESPITE_FAULT:
        return None
    if grave := grave_fault(audio):
        return grave
    if not (stands_alone and reading.draft and confidence < DISPUTED_CONFIDENCE):
        return None
    # In Latin letters, so that characters which sound the same are no dispute.
    likeness = Indel.normalized_similarity(*(letters(anyascii(one.decode.text)) for one in (reading.draft, reading)))
    return fault(audio, DISPUTED_RANGE_DB) if likeness < DISPUTED_LIKENESS else None


def _evidence(room: Room, reading: Reading, span: Span) -> hallucination.Evidence:
    decode, draft = reading.decode, reading.draft
    said = letters(decode.text)
    language = SURE_LANGUAGE
    if not span.is_plainly_speech:
        # Whisper takes a single word of most languages for English.
        expected = {decode.language.partition("-")[0], "en"}
        language = sum(room.engine.recognizer.language_probabilities((draft or reading).window, [*expected]).values())
    return hallucination.Evidence(
        decode,
        span.speech,
        span.voice,
        language,
        room.prompt(decode.language, everyday=True),
        confirmed=draft is not None and letters(draft.decode.text) == said,
        spotted=_is_spotted(room, said, span),
        commanded=not (span.is_plainly_speech or (draft or reading).cue.prompt) and _is_command(room, decode),
    )


def _is_command(room: Room, decode: Decode) -> bool:
    matcher = room.engine.matcher_for(decode.language)
    return matcher is not None and matcher.is_exact_command(decode.text, decode.language, room.area)


def _is_spotted(room: Room, said: str, span: Span) -> bool:
    labels = list(map(letters, room.engine.keywords.labels))
    if said not in labels:
        return False
    audio = room.tape.audio(span.start, span.end)
    probabilities = room.engine.keywords.stream().feed(audio[len(audio) % FRAME :])
    return bool(probabilities[:, labels.index(said)].max(initial=0) >= SPOTTED)
