"""Whisper on an input as short as the speech, where stock faster-whisper pads everything to 30 s."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from ctranslate2 import StorageView
from ctranslate2._ext import WhisperAlignmentResult
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from numpy.typing import NDArray

from agent.config import whisper_language
from agent.core.audio import ENCODER_HOP, Audio, Samples, samples
from agent.core.words import Decode, Word, is_spaced
from agent.errors import HarkenError, UsageError
from agent.models.clips import REFERENCE_CLIP, read_reference
from agent.models.store import cached_array
from agent.models.tokens import Step, to_words

# oneDNN would keep a plan for each length of input, and grow for hours. Making a plan costs next to nothing.
os.environ["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] = "0"

Floats = NDArray[np.float32]

MEL_HOP: Samples = ENCODER_HOP // 2
FULL_MEL_FRAMES = 3000
PEAK = 0.5
SILENCE = samples(0.2)
LEAST_MEL_FRAMES = 480
"""On a shorter input Whisper doubts that one word is speech, or says it twice."""
NEAR_TAIL_FRAMES = 64
FAR_TAIL_FRAMES = 65
"""The two tails exceed 128 frames, since CTranslate2 takes an encoding of 80 or 128 frames for a spectrogram."""
REFERENCE_FRAMES = 200
MIN_ALIGNED_MEL_FRAMES = 16
MAX_THREADS = 4
MAX_TOKENS = 224
MAX_PROMPT_TOKENS = 200


class Padding(IntEnum):
    """Blank mel frames after the audio."""

    NONE = 0
    """Enough for scoring a given text, which cannot loop."""
    TIGHT = 40
    """For a rough reading."""
    SHORT = 100
    ROOMY = 800
    """Does not loop, at three times the cost for a command."""
    FULL = FULL_MEL_FRAMES


class Whisper:
    def __init__(self, folder: Path) -> None:
        threads = min(MAX_THREADS, len(os.sched_getaffinity(0)))
        try:
            self._stock = WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=threads)
        except Exception as error:  # The tokenizers library raises bare Exceptions.
            raise HarkenError(f"The model in {folder} is damaged. Delete it, or get it again.") from error
        self.model = self._stock.model
        self.tokenizer = cache(self._tokenizer)
        self.weights = folder / "model.bin"
        self._silence = cached_array([self.weights, REFERENCE_CLIP], f"padding {SILENCE}", self._encode_reference)

    def count_tokens(self, text: str) -> int:
        return len(self._stock.hf_tokenizer.encode(text, add_special_tokens=False))

    def hear(self, audio: Audio, padding: Padding = Padding.SHORT) -> "Window":
        """Encodes at most 29 s.

        A short input makes Whisper say its sentence again, as it never sees the silence that ends it. So frames
        of that silence, kept from one full-length pass, are appended: those that come next, and the very last.
        """
        started = time.monotonic()
        encoding = self.encode(audio, padding)
        near = self._silence[max(len(encoding), REFERENCE_FRAMES) :][:NEAR_TAIL_FRAMES]
        padded = np.concatenate([encoding, near, self._silence[-FAR_TAIL_FRAMES:]])
        return Window(self, padded, len(audio), time.monotonic() - started)

    def log_mel(self, audio: Audio) -> Floats:
        """(bands, hops), with the silence that follows."""
        level = np.float32(PEAK / max(1e-6, np.abs(audio).max(initial=0)))
        return self._stock.feature_extractor(np.pad(audio * level, (0, SILENCE)))  # type: ignore[no-any-return]

    def encode(self, audio: Audio, padding: Padding) -> Floats:
        mel = self.log_mel(audio)
        blank = padding if padding < Padding.SHORT else max(padding, LEAST_MEL_FRAMES - mel.shape[1])
        mel = np.pad(mel, ((0, 0), (0, blank)))[None, :, :FULL_MEL_FRAMES]
        return np.array(self.model.encode(_view(mel)))[0]  # type: ignore[no-any-return]

    def _encode_reference(self) -> Floats:
        return self.encode(read_reference(), Padding.FULL)

    def _tokenizer(self, language: str) -> Tokenizer:
        code = whisper_language(language)
        known = self._stock.hf_tokenizer.token_to_id(f"<|{code}|>") is not None
        if not (known if self.model.is_multilingual else code == "en"):
            raise UsageError(f'This speech model does not know the language "{language}". Choose another model.')
        return Tokenizer(self._stock.hf_tokenizer, self.model.is_multilingual, "transcribe", code)


@dataclass(frozen=True)
class Cue:
    """What Whisper is told before it writes."""

    language: str
    prompt: str = ""
    """Text that it takes to have come before."""
    lead: str = ""
    """Words that the window is known to start with. They are left out of the result."""


class Window:
    """Encoded audio, to be decoded, scored or aligned with no further encoder pass."""

    def __init__(self, whisper: Whisper, encoding: Floats, length: Samples, encode_seconds: float) -> None:
        self._whisper = whisper
        self._encoding = encoding
        self.length = length
        self.encode_seconds = encode_seconds

    @cached_property
    def _language_probabilities(self) -> dict[str, float]:
        if not self._whisper.model.is_multilingual:
            return {"<|en|>": 1.0}
        return dict(self._whisper.model.detect_language(_view(self._encoding[None]))[0])

    def language_probability(self, language: str) -> float:
        return self._language_probabilities[f"<|{whisper_language(language)}|>"]

    def decode(self, cue: Cue, max_tokens: int) -> Decode:
        """Greedy."""
        tokenizer = self._whisper.tokenizer(cue.language)
        start = [*self._start(cue), tokenizer.no_timestamps]
        lead = self._tokens(cue.lead, cue)
        max_tokens = min(MAX_TOKENS, max_tokens + len(lead))
        result = self._whisper.model.generate(
            _view(self._encoding[None]),
            [start + lead],
            beam_size=1,
            # CTranslate2 writes half of this, or what the prompt leaves if that is less.
            max_length=max_tokens + max(max_tokens, len(start)),
            suppress_tokens=[-1, *tokenizer.non_speech_tokens],
            return_no_speech_prob=True,
            return_logits_vocab=True,
        )[0]
        tokens = result.sequences_ids[0][len(lead) :]
        steps = [Step.of(np.asarray(logits)) for logits in result.logits[0][len(lead) :]]
        ending = steps[-1].log_prob if len(steps) > len(tokens) else None
        words = to_words([step for step in steps if step.token < tokenizer.eot], tokenizer, cue.language)
        # With no space before it, the first word is the rest of the lead's last one: "Jarvis" + "'s".
        if cue.lead and words and is_spaced(cue.language) and not words[0].text.startswith(" "):
            words = words[1:]
        return Decode(words, cue.language, result.no_speech_prob, ending)

    def score(self, texts: Sequence[str], cue: Cue) -> list[float]:
        """The log probability that the window, after its lead, starts with each text."""
        lead = self._tokens(cue.lead, cue)
        aligned = self._align([lead + self._tokens(text, cue) for text in texts], cue)
        return [float(np.log(np.maximum(one.text_token_probs[len(lead) :], 1e-30)).sum()) for one in aligned]

    def time_words(self, words: Sequence[Word], cue: Cue, offset: Samples) -> tuple[Word, ...]:
        """The words with their times, for a window that starts at `offset`."""
        if not words:
            return ()
        tokenizer = self._whisper.tokenizer(cue.language)
        pieces = [self._tokens(cue.lead, cue), *(tokenizer.encode(word.text) for word in words)]
        path = np.array(self._align([[token for piece in pieces for token in piece]], cue)[0].alignments)
        first_steps = np.searchsorted(path[:, 0], np.cumsum([len(piece) for piece in pieces]))
        edges = offset + path[first_steps.clip(max=len(path) - 1), 1] * ENCODER_HOP
        return tuple(
            replace(word, start=int(start), end=int(end))
            for word, start, end in zip(words, edges, edges[1:], strict=False)
        )

    def _align(self, texts: list[list[int]], cue: Cue) -> list[WhisperAlignmentResult]:
        batch = _view(np.broadcast_to(self._encoding, (len(texts), *self._encoding.shape)))
        mel_frames = max(MIN_ALIGNED_MEL_FRAMES, self.length // MEL_HOP)
        return list(self._whisper.model.align(batch, self._start(cue), texts, mel_frames))

    def _start(self, cue: Cue) -> list[int]:
        tokenizer = self._whisper.tokenizer(cue.language)
        prompt = self._tokens(cue.prompt, cue)[-MAX_PROMPT_TOKENS:]
        return [*([tokenizer.sot_prev, *prompt] if prompt else []), *tokenizer.sot_sequence]

    def _tokens(self, text: str, cue: Cue) -> list[int]:
        space = " " if is_spaced(cue.language) else ""
        return list(self._whisper.tokenizer(cue.language).encode(space + text)) if text else []


def _view(array: Floats) -> StorageView:
    return StorageView.from_array(np.array(array, np.float32, order="C"))
