"""Composes training scenes: a few seconds of words and talk, in a room, with noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from agent.core.audio import Audio, Samples, samples
from agent.models.features import HOP, HOPS_PER_FRAME, OVERLAP, WINDOW, Features, log_mel, windows
from agent.training import augment
from agent.training.clips import HINT_WIDTH, Clip
from agent.training.dice import Augmentation, Dice, cumulative
from agent.training.pieces import Pieces

SCENE_FRAMES = 128
LEAD_SECONDS = (0.0, 0.7)
"""The daemon starts a stream shortly before speech; a file may start on it."""
PAUSE_SECONDS = (0.15, 0.7)
JOIN_SECONDS = (-0.05, 0.04)
"""Words in one breath run into each other."""
FADE: Samples = samples(0.01)
SPEED = (0.86, 1.16)
LEVEL_SPREAD_DB = 3
NOISE_RATIO_DB = (0, 25)
HISS_RATIO_DB = (25, 70)
BABBLE_RATIO_DB = (8, 25)
PEAK_DB = (-48, 4)
LONGEST_DRAWL_SHARE = 0.15
"""The end of a phrase is drawn out before a pause, but not before another word."""
HINT_DELAY: Samples = samples(0.13)
"""The teacher hears what follows a sound, so the network is asked about it a little later."""

JOIN_CHANCE = 0.15
PHRASE_JOIN_CHANCE = 0.4
NO_SPEECH_CHANCE = 0.03
ROOM_CHANCE = 0.35
NOISE_CHANCE = 0.75
BABBLE_CHANCE = 0.08
TELEPHONE_CHANCE = 0.1
MASK_CHANCE = 0.3


@dataclass(frozen=True, slots=True)
class Surroundings:
    noises: Sequence[augment.Sliceable] = ()
    rooms: Sequence[augment.Sliceable] = ()


@dataclass(frozen=True, slots=True)
class Word:
    """A word to be found, in frames of its scene. It may end after the scene does."""

    index: int
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Scene:
    mel: Features
    words: list[Word]
    hints: NDArray[np.float32]
    """(frames, HINT_WIDTH), with zeros where there is none."""


@dataclass(frozen=True, slots=True)
class Placed:
    """A clip's speech, in samples of its scene."""

    index: int | None
    clip: Clip
    start: Samples
    end: Samples


class Composer:
    def __init__(self, pieces: Pieces, surroundings: Surroundings, dice: Dice) -> None:
        self.pieces = pieces
        self._dice = dice
        self._rooms = surroundings.rooms
        self._hisses = augment.coloured_noises(dice.rng)
        self._noises: list[augment.Sliceable] = [*surroundings.noises, *self._hisses]
        # By the root of length: long recordings hold more variety, but must not crowd out the rest.
        self._noise_odds = cumulative([len(noise) ** 0.5 for noise in self._noises])

    def scene(self) -> Scene:
        dice, rng = self._dice, self._dice.rng
        count = SCENE_FRAMES * HOPS_PER_FRAME
        hops = augment.uneven_hops(count, rng) if dice.applies(Augmentation.STRETCH) else np.arange(count) * HOP
        audio = np.zeros(hops[-1] + WINDOW, np.float32)
        said = [] if dice.chance(NO_SPEECH_CHANCE) else self._speak_into(audio)
        audio = self._surround(audio)
        audio[:OVERLAP] = 0  # As in a new stream.
        mel = log_mel(windows(audio, step=1)[hops])
        if dice.applies(Augmentation.MICROPHONE):
            mel = augment.equalise(mel, rng)
        if dice.applies(Augmentation.MASKS, MASK_CHANCE):
            mel = augment.mask(mel, rng)
        frame_ends = hops[HOPS_PER_FRAME - 1 :: HOPS_PER_FRAME] + WINDOW
        pace = frame_ends[-1] / SCENE_FRAMES

        def frame_at(position: Samples) -> float:
            beyond = max(0, position - frame_ends[-1]) / pace
            return float(np.interp(position, frame_ends, np.arange(SCENE_FRAMES)) + beyond)

        words = [Word(one.index, frame_at(one.start), frame_at(one.end)) for one in said if one.index is not None]
        return Scene(mel, words, _hints_at(frame_ends - HINT_DELAY, said))

    def _speak_into(self, audio: Audio) -> list[Placed]:
        dice, phrases = self._dice, self.pieces.phrases
        said = []
        position = before = samples(dice.within(LEAD_SECONDS, Augmentation.SHIFT))
        index, clip = self.pieces.draw()
        while position < len(audio):
            next_index, next_clip = self.pieces.draw()
            near_phrase = index in phrases or next_index in phrases
            joined = dice.chance(PHRASE_JOIN_CHANCE if near_phrase else JOIN_CHANCE)
            after = samples(dice.within(JOIN_SECONDS if joined else PAUSE_SECONDS, Augmentation.SHIFT))
            if joined and index in phrases:
                clip = replace(clip, end=clip.end - round(clip.length * dice.rng.uniform(0, LONGEST_DRAWL_SHARE)))
            end = self._place(clip, audio, position, before, after)
            said.append(Placed(index, clip, position, end))
            position, before = max(position + FADE, end + after), after
            index, clip = next_index, next_clip
        return said

    def _place(self, clip: Clip, audio: Audio, position: Samples, before: Samples, after: Samples) -> Samples:
        """Adds the clip, with as much of its own quiet as fits the pauses around it. Gives its end."""
        dice = self._dice
        speed = augment.log_uniform(dice.rng, SPEED) if dice.applies(Augmentation.PITCH) else 1
        first = max(0, clip.start - max(0, before))
        piece = augment.change_speed(clip.audio[first : clip.end + max(0, after)], speed)
        piece = augment.fade(piece, FADE)
        level_db = dice.rng.normal(0, LEVEL_SPREAD_DB) if dice.applies(Augmentation.GAIN) else 0
        piece = augment.amplify(piece / augment.loudness(piece), level_db)
        audio += augment.shift(piece, position - round((clip.start - first) / speed), len(audio))
        return position + round(clip.length / speed)

    def _surround(self, audio: Audio) -> Audio:
        dice, rng = self._dice, self._dice.rng
        if audio.any() and dice.applies(Augmentation.ECHO, ROOM_CHANCE):
            audio = augment.add_echo(audio, self._rooms, rng)
        level = augment.loudness(audio) if audio.any() else 1
        additions: list[tuple[augment.Sliceable, tuple[float, float]]] = [(dice.one_of(self._hisses), HISS_RATIO_DB)]
        if dice.applies(Augmentation.NOISE, NOISE_CHANCE):
            additions.append((self._noises[dice.draw(self._noise_odds)], NOISE_RATIO_DB))
        if dice.applies(Augmentation.NOISE, BABBLE_CHANCE):
            additions.append((self.pieces.talk().audio, BABBLE_RATIO_DB))
        for noise, ratio_db in additions:
            audio = augment.add_noise(audio, noise, dice.within(ratio_db, Augmentation.NOISE), rng, level)
        if dice.applies(Augmentation.MICROPHONE, TELEPHONE_CHANCE):
            audio = augment.telephone_band(audio)
        return augment.record_at(audio, dice.within(PEAK_DB, Augmentation.GAIN))


def _hints_at(positions: NDArray[np.intp], said: Sequence[Placed]) -> NDArray[np.float32]:
    hints = np.zeros((len(positions), HINT_WIDTH), np.float32)
    for one in said:
        if one.clip.hints:
            inside = (one.start <= positions) & (positions < one.end)
            in_clip = np.interp(positions[inside], (one.start, one.end), (one.clip.start, one.clip.end))
            hints[inside] = one.clip.hints.at(in_clip)
    return hints
