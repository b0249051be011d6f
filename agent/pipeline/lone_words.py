"""Hears keywords with the CNN: single words, said on their own, that act with no wake phrase."""

from collections.abc import Sequence

from agent.core.audio import Samples, samples, seconds
from agent.core.endpointing import Endpointer
from agent.core.phrases import usual_length
from agent.events import Keyword
from agent.pipeline.place import Place
from agent.pipeline.spotter import BURST_PAUSE, SHORTEST_WORD, Spotter

QUIET_BEFORE = samples(0.4)
SLOW_SPEECH = 2.6
CANDIDATES = 3
LEAST_CNN = 0.01
NOISE_MEMORY = samples(1.5)
LEAST_NOISE_FRAMES = 8
ABOVE_NOISE_DB = 10


class LoneWordWatcher:
    def __init__(self, place: Place, least_score: float) -> None:
        self._place = place
        self._least_score = least_score
        self._extra: Sequence[str] = ()
        self._extra_until: Samples = 0

    @property
    def is_armed(self) -> bool:
        return bool(self._armed())

    def arm(self, words: Sequence[str], until: Samples) -> None:
        self._extra, self._extra_until = words, until

    def check(self, spotter: Spotter) -> list[Keyword]:
        burst = spotter.burst
        if burst.start is None or burst.pause != BURST_PAUSE or spotter.follows_talk(QUIET_BEFORE):
            return []
        if not self._rises_above_the_noise(burst.start, burst.end):
            return []
        peaks = spotter.peaks(burst.start)
        # Words that are not armed compete too, or "go" would pass for "no".
        candidates = {
            word: peaks[word]
            for word in sorted(peaks, key=peaks.__getitem__, reverse=True)[:CANDIDATES]
            if peaks[word] >= LEAST_CNN and SHORTEST_WORD <= burst.end - burst.start <= SLOW_SPEECH * usual_length(word)
        }
        if not set(candidates) & set(self._armed()):
            return []
        word, score = self._choose(candidates, burst)
        if not self._would_act(word, score):
            return []
        start, end = seconds(burst.start), seconds(burst.end)
        return [Keyword(source=self._place.name, start=start, end=end, word=word, score=score)]

    def _rises_above_the_noise(self, start: Samples, end: Samples) -> bool:
        """Both detectors find words in a crowd's babble."""
        before, during = (
            [sound.level_db for sound in self._place.tape.sounds(*span)]
            for span in ((start - NOISE_MEMORY, start), (start - QUIET_BEFORE // 2, end))
        )
        return len(before) < LEAST_NOISE_FRAMES or max(during) >= sorted(before)[len(before) // 4] + ABOVE_NOISE_DB

    def _choose(self, candidates: dict[str, float], burst: Endpointer) -> tuple[str, float]:
        return next(iter(candidates.items()))

    def _would_act(self, word: str, score: float) -> bool:
        return score >= self._least_score and word in self._armed()

    def _armed(self) -> Sequence[str]:
        always = self._place.engine.config.keywords.words
        return [*always, *self._extra] if self._place.tape.now <= self._extra_until else always
