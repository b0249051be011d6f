"""Synthetic speech that nearly is a wake phrase, which recorded talk holds too little of to learn from."""

from collections.abc import Iterator, Sequence
from itertools import cycle, product
from zlib import crc32

import numpy as np
from piper import PiperVoice
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from tqdm import tqdm

from agent.training.clips import Recording
from benchmarks.synthesise import VOICES, common_words, load_voice, say

RHYMES = 240
WORDS_FOR_EACH_PART = 25
USES_OF_A_WORD = 8
LEAST_DIFFERENCE = 2
"""In phonemes, from any stretch of the rhyme. With one, it is the phrase in another accent."""
TAKES = 8
"""Of the phrase itself in each voice, or the network would learn only that these voices never say it."""
MARKS = dict.fromkeys(map(ord, "ˈˌː ."))


def rhymes_of(phrase: str, sounds: dict[str, str]) -> list[str]:
    """Single words, and pairs of which each sounds like a part of the phrase. The nearest come first."""
    sound = sounds[phrase]

    def like(part: str) -> list[str]:
        found = process.extract(part, sounds, scorer=Levenshtein.distance, limit=WORDS_FOR_EACH_PART)
        return [word for _, _, word in found]

    texts = {(word,) for word in like(sound)}
    for cut in range(1, len(sound)):
        texts.update(product(like(sound[:cut]), like(sound[cut:])))
    spoken = {words: "".join(sounds[word] for word in words) for words in texts}
    kept: list[tuple[str, ...]] = []
    for words in sorted(spoken, key=lambda w: (Levenshtein.distance(spoken[w], sound), crc32(" ".join(w).encode()))):
        is_fresh = all(sum(word in other for other in kept) < USES_OF_A_WORD for word in words)
        if len(kept) < RHYMES and is_fresh and _least_distance(spoken[words], sound) >= LEAST_DIFFERENCE:
            kept.append(words)
    return [" ".join(words) for words in kept]


def _least_distance(said: str, sound: str) -> int:
    return min(Levenshtein.distance(said[start:end], sound) for end in range(len(said) + 1) for start in range(end))


def _sound_of(voice: PiperVoice, text: str) -> str:
    return "".join(phoneme for sentence in voice.phonemize(text) for phoneme in sentence).translate(MARKS)


def recordings(phrases: Sequence[str]) -> Iterator[Recording]:
    rng, voices = np.random.default_rng(0), {name: load_voice(name) for name in VOICES}
    speller = next(iter(voices.values()))
    sounds = {text: _sound_of(speller, text) for text in [*common_words(), *phrases]}
    for phrase in phrases:
        takes = [*zip(rhymes_of(phrase, sounds), cycle(voices)), *product([phrase] * TAKES, voices)]
        for text, name in tqdm(takes, phrase, mininterval=1):
            yield Recording(f"{name}: {text}", say(voices[name], text, rng), phrase if text == phrase else None, name)
