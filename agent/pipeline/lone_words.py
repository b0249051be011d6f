"""Hears keywords with the CNN: single words, said on their own, that act with no wake phrase."""

from collections.abc import Iterator, Sequence

from agent.core.audio import Samples, samples, seconds
from agent.core.endpointing import ABOVE_NOISE_DB
from agent.core.phrases import usual_length
from agent.core.standout import noise_db
from agent.events import Keyword
from agent.pipeline.place import Place
from agent.pipeline.spotter import BURST_PAUSE, SHORTEST_WORD, Spotter

QUIET_BEFORE = samples(0.4)
SLOW_SPEECH = 2.6
CANDIDATES = 3
LEAST_CNN = 0.01
LIKELY_CNN = 0.5
NOISE_MEMORY = samples(1.5)
LEAST_NOISE_FRAMES = 8


class LoneWordWatcher:
    def __init__(self, place: Place, least_score: float) -> None:
        self._place = place
        self._least_score = least_score
        self._extra: Sequence[str] = ()
        self._extra_until: Samples = 0
        self._heard_until: Samples = 0

    @property
    def is_armed(self) -> bool:
        return bool(self._armed())

    def arm(self, words: Sequence[str], until: Samples) -> None:
        self._extra, self._extra_until = words, until

    def check(self, spotter: Spotter) -> list[Keyword]:
        spans = self._lone_sounds(spotter)
        span = next((span for span in spans if span[0] >= self._heard_until and self._rises_above_noise(*span)), None)
        if span is None:
            return []
        start, end = span
        peaks = spotter.peaks(start)
        # Words that are not armed compete too, or "go" would pass for "no".
        candidates = {
            word: peaks[word]
            for word in sorted(peaks, key=peaks.__getitem__, reverse=True)[:CANDIDATES]
            if peaks[word] >= LEAST_CNN and end - start <= SLOW_SPEECH * usual_length(word)
        }
        if max(candidates.values(), default=0) >= LIKELY_CNN:
            self._heard_until = self._place.tape.now
        if not set(candidates) & set(self._armed()):
            return []
        word, score = self._choose(candidates, start, end)
        if not self._would_act(word, score):
            return []
        self._heard_until = self._place.tape.now
        return [Keyword(source=self._place.name, start=seconds(start), end=seconds(end), word=word, score=score)]

    def _lone_sounds(self, spotter: Spotter) -> Iterator[tuple[Samples, Samples]]:
        burst = spotter.burst
        has_ended = burst.pause == BURST_PAUSE and not spotter.follows_talk(QUIET_BEFORE)
        if burst.start is not None and has_ended and burst.end - burst.start >= SHORTEST_WORD:
            yield burst.start, burst.end

    def _rises_above_noise(self, start: Samples, end: Samples) -> bool:
        """Both detectors find words in a crowd's babble."""
        before, during = (
            [sound.level_db for sound in self._place.tape.sounds(*span)]
            for span in ((start - NOISE_MEMORY, start), (start - QUIET_BEFORE // 2, end))
        )
        return len(before) < LEAST_NOISE_FRAMES or max(during) >= noise_db(before) + ABOVE_NOISE_DB

    def _choose(self, candidates: dict[str, float], start: Samples, end: Samples) -> tuple[str, float]:
        return next(iter(candidates.items()))

    def _would_act(self, word: str, score: float) -> bool:
        return score >= self._least_score and word in self._armed()

    def _armed(self) -> Sequence[str]:
        always = self._place.engine.config.keywords.words
        return [*always, *self._extra] if self._place.tape.now <= self._extra_until else always
