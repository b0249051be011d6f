"""Draws what a training scene says: the words to find, and speech that must not pass for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from agent.core.audio import Samples, samples
from agent.training import augment
from agent.training.clips import Clip, Speech
from agent.training.dice import Augmentation, Dice, cumulative
from agent.training.material import SCARCE_CLIPS
from agent.training.mining import Lure, cut_out

TALK_SECONDS = (0.3, 3.0)
PHRASE_LENGTH: Samples = samples(0.56)
"""Labels that are usually longer than this have several syllables: a part of one is not the word."""
PHRASE_WEIGHT = 1.5
FRAGMENT_SHARE = (0.3, 0.55)
REVOICE_CHANCE = 0.3
REVOICE_TEMPO = (0.8, 1.2)
REVOICE_SEMITONES = (-2, 2)
SPLICE_FADE: Samples = samples(0.003)
LURE_CHANCE = 0.3


@dataclass(frozen=True, slots=True)
class Shares:
    """Of the pieces in a scene."""

    labels: float
    auxiliary: float
    other_words: float
    decoys: float
    jumbles: float
    talk: float


MANY_WORDS = Shares(labels=0.54, auxiliary=0.1, other_words=0.09, decoys=0.03, jumbles=0.03, talk=0.21)
FEW_WORDS = Shares(labels=0.25, auxiliary=0.12, other_words=0.25, decoys=0.12, jumbles=0.25, talk=0.13)
"""Many words are each other's negatives. A few need more, or any word said alone would pass for them."""
FEW_LABELS = 4


class Pieces:
    def __init__(self, speech: Speech, labels: Sequence[str], auxiliary: Sequence[str], dice: Dice) -> None:
        self._speech = speech
        self._dice = dice
        self.lures: list[Lure] = []
        self._talk_odds = cumulative([clip.length for clip in speech.talk])
        self._words = [speech.words[label] for label in (*labels, *auxiliary)]
        self.phrases = [
            index
            for index, clips in enumerate(self._words[: len(labels)])
            if median(clip.length for clip in clips) > PHRASE_LENGTH
        ]
        weights = np.array([PHRASE_WEIGHT if index in self.phrases else 1 for index in range(len(labels))])
        shares = FEW_WORDS if len(self._words) <= FEW_LABELS else MANY_WORDS
        self._confusable = self.phrases if shares is MANY_WORDS else range(len(self._words))
        self._odds = cumulative(
            [
                *(shares.labels * weights / weights.sum()),
                *(shares.auxiliary / len(auxiliary) for _ in auxiliary),
                shares.other_words * bool(speech.other_words),
                shares.decoys,
                shares.jumbles * bool(speech.other_words and self._confusable),
                shares.talk,
            ]
        )

    def draw(self) -> tuple[int | None, Clip]:
        """With its class, if it has one."""
        index = self._dice.draw(self._odds)
        if index < len(self._words):
            return index, self._take(index)
        return None, (self._other_word, self._decoy, self._jumble, self._hard_talk)[index - len(self._words)]()

    def talk(self) -> Clip:
        clip = self._speech.talk[self._dice.draw(self._talk_odds)]
        length = min(clip.length, samples(augment.log_uniform(self._dice.rng, TALK_SECONDS)))
        start = clip.start + int(self._dice.rng.integers(clip.length - length + 1))
        return clip.excerpt(start, start + length)

    def _hard_talk(self) -> Clip:
        is_lure = self.lures and self._dice.chance(LURE_CHANCE)
        return cut_out(self._speech.talk, self._dice.one_of(self.lures)) if is_lure else self.talk()

    def _take(self, index: int) -> Clip:
        """A recording of a word. Where there are few, it is often given another voice and pace."""
        dice = self._dice
        clip = dice.one_of(self._words[index])
        if len(self._words[index]) >= SCARCE_CLIPS or not dice.chance(REVOICE_CHANCE):
            return clip
        tempo = dice.within(REVOICE_TEMPO, Augmentation.STRETCH)
        semitones = dice.within(REVOICE_SEMITONES, Augmentation.PITCH)
        audio = augment.shift_pitch(augment.change_tempo(clip.audio[:], tempo), semitones)
        return Clip(audio, round(clip.start / tempo), round(clip.end / tempo))

    def _other_word(self) -> Clip:
        return self._dice.one_of(self._speech.other_words)

    def _decoy(self) -> Clip:
        """The same voice and microphone without the word, so that neither can stand in for it."""
        dice = self._dice
        clip = self._take(dice.one_of(self.phrases or range(len(self._words))))
        audio = clip.audio[:]
        if not self.phrases or dice.chance(1 / 2):
            return Clip(audio[::-1].copy(), len(audio) - clip.end, len(audio) - clip.start)
        kept = round(clip.length * dice.rng.uniform(*FRAGMENT_SHARE))
        if dice.chance(1 / 2):
            return Clip(audio[: clip.start + kept], clip.start, clip.start + kept)
        return Clip(audio[clip.end - kept :], 0, kept)

    def _jumble(self) -> Clip:
        """In the place of a word, and in its room: a part of it with a part of something else, or another word."""
        dice = self._dice
        clip, other_clip = self._take(dice.one_of(self._confusable)), self._other_word()
        audio, other = clip.audio[:], other_clip.audio[other_clip.start : other_clip.end]
        word = audio[clip.start : clip.end]
        other = other * np.float32(augment.loudness(word) / augment.loudness(other))
        cut = round(len(word) * dice.rng.uniform(*FRAGMENT_SHARE))
        head, tail, rest = word[:cut], word[-cut:], len(word) - cut
        swapped = dice.one_of([[tail, word[:rest]], [word[cut:], head]])
        mirrored = dice.one_of([[head, head[::-1]], [tail[::-1], tail]])
        parts = dice.one_of([[head, other[-rest:]], [other[:rest], tail], swapped, mirrored, [other]])
        jumble = np.concatenate([augment.fade(part, SPLICE_FADE) for part in parts])
        whole = np.concatenate([audio[: clip.start], jumble, audio[clip.end :]])
        return Clip(whole, clip.start, clip.start + len(jumble))
