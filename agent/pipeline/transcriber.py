"""The sliding window over one utterance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agent.core.agreement import agreed_length
from agent.core.audio import FRAME, Audio, Samples, samples
from agent.core.endpointing import Endpointer
from agent.core.hallucination import is_read_off
from agent.core.language import likely_languages
from agent.core.opening import Opening
from agent.core.pace import post_roll
from agent.core.phrase_search import after_phrase
from agent.core.scheduling import Urgency
from agent.core.words import CLOSING_MARKS, Word, comma, join
from agent.models.whisper import Cue, Padding
from agent.pipeline.judge import Span, Verdict, judge, misleading_fault
from agent.pipeline.recognizer import Reading
from agent.pipeline.room import Room
from agent.pipeline.turns import this_stream

CONTEXT_WORDS = 24
AGREEMENT_STEP = samples(1.5)
SEAM_SEARCH = 2 * FRAME
SHORTEST_COMMAND = samples(0.3)
LONGEST_SCORED = samples(15)
RUNNING_TALK = samples(6)
MIRROR_GAP = 2 * FRAME
MIRRORED = samples(0.8)
FEW_WORDS = samples(2.5)
"""Speech this short gives Whisper little to go on, so its second look gets more padding and more of a prompt."""


class Transcriber:
    """Reads the tape from its opening. Results depend on the audio alone, never on when they are asked for."""

    def __init__(self, room: Room, opening: Opening) -> None:
        self._room = room
        self._recognizer = room.engine.recognizer
        self._opening = opening
        self.window_start = opening.start
        self.language = opening.language
        self.committed: list[Word] = []
        self.lost: str | None = None
        """Why a part of the speech before the window is missing from `committed`."""
        self._seam_word: Word | None = None
        self._earlier = opening.context or (() if opening.caller else room.talk_before(opening.start))

    def is_running_talk(self, end: Samples) -> bool:
        """No one waits on it as on a command, and its words are harder, so it is worth the larger model's time."""
        is_long = bool(self._earlier) or end - max(self._opening.start, self._opening.lead_end) >= RUNNING_TALK
        return is_long and self._room.engine.pace.takes_care and not self._room.hurried

    def draft(self, end: Samples, language: str | None = None) -> Reading:
        window = self._recognizer.hear(self._audio(self.window_start, end))
        span = self._span(end)
        ranked = [language or self.language or self._room.language]
        languages = self._room.engine.config.speech.languages
        if not (language or self.language) and len(languages) > 1:
            probabilities = self._recognizer.language_probabilities(window, languages)
            ranked = likely_languages(probabilities, self._room.language, span.speech)
        # Whisper reads a prompt back on noise, so it gets one only for what is plainly speech.
        reading = self._recognizer.draft(window, self._cue(ranked[0], expecting=span.is_plainly_speech))
        # Whisper may take the wake phrase for all that there is, and stop. Then it is given only the rest.
        if reading.cue.lead and not reading.decode.words and span.speech >= SHORTEST_COMMAND:
            window = self._recognizer.hear(self._without_phrase(end))
            reading = self._recognizer.draft(window, replace(reading.cue, lead=""))
        return replace(self._without_echo(reading), other_languages=tuple(ranked[1:]))

    def second_look(self, end: Samples, draft: Reading) -> Reading:
        if not self._recognizer.has_time_for_second_look:
            return draft
        span, verdict = self._span(end), self.judge(draft, end)
        expecting = span.is_plainly_speech or verdict.surely_speech or verdict.likely_speech
        is_brief = span.speech < FEW_WORDS and not (self.committed or self._earlier)
        cue = self._cue(draft.cue.language, expecting, self._earlier if expecting else (), everyday=is_brief)
        padding = Padding.ROOMY if is_brief else Padding.SHORT
        if draft.cue.lead or not cue.lead:
            reading = self._recognizer.second_look(self._audio(self.window_start, end), draft, cue, padding)
            if reading.decode.words or not (cue.lead and draft.decode.words):
                return self._without_echo(reading)
        audio, cue = self._without_phrase(end), replace(cue, lead="")
        return self._without_echo(self._recognizer.second_look(audio, draft, cue, padding))

    def judge(self, reading: Reading, end: Samples) -> Verdict:
        decode = replace(reading.decode, words=self._new_words(reading.decode.words))
        return judge(
            self._room, replace(reading, decode=decode), self._span(end), called=self._opening.caller is not None
        )

    def misleading_fault(self, reading: Reading, end: Samples, is_last: bool = True) -> str | None:
        """None for a recording: whoever asks for its text wants the best guess."""
        if not self._room.engine.pace.takes_care:
            return None
        stands_alone = is_last and not (self.committed or self._earlier)
        return misleading_fault(self._room, reading, self._span(end), stands_alone)

    def words(self, reading: Reading, timed: bool = False) -> list[Word]:
        """The whole utterance, if `reading` is how it ends."""
        words = self._recognizer.timed_words(reading, self.window_start) if timed else reading.decode.words
        return [*self.committed, *self._new_words(words)]

    def score(self, reading: Reading, end: Samples, texts: Sequence[str]) -> list[float]:
        """How well each text fits the whole utterance."""
        if not self.committed:
            return self._recognizer.score(reading.window, texts, reading.cue)
        window = self._recognizer.hear(self._audio(self._opening.start, min(end, self._opening.start + LONGEST_SCORED)))
        prompt = self._room.prompt(reading.cue.language)
        return self._recognizer.score(window, texts, Cue(reading.cue.language, prompt, self._opening.lead))

    def closing_log_prob(self, reading: Reading, end: Samples) -> float:
        """That the sentence is over, by its words and its tune.

        Whisper closes almost any text that silence follows. So it is asked again with the voice going on, backwards.
        """
        text = reading.decode.text
        speech_end = end - post_roll(self._span(end).is_noisy)
        audio = self._audio(self.window_start, max(self.window_start, speech_end) + MIRROR_GAP)
        window = self._recognizer.hear(np.concatenate([audio, audio[::-1][:MIRRORED]]), Padding.NONE)
        cue = replace(reading.cue, prompt="")
        closed, bare = self._recognizer.score(window, [text, text.rstrip("".join(CLOSING_MARKS))], cue)
        return closed - bare

    def slide(self, endpointer: Endpointer) -> None:
        """Commits the speech up to a pause in the window's second half or, with none, as far as two windows agree."""
        with this_stream.doing(Urgency.ROUTINE):
            self._commit(endpointer.now, endpointer.seam((self.window_start + endpointer.now) // 2))

    def _commit(self, now: Samples, pause: Samples | None) -> None:
        end = pause or now
        reading = self.draft(end)
        verdict = self.judge(reading, end)
        if verdict.doubtful or (verdict.surely_speech and self.is_running_talk(now)):
            reading = self.second_look(end, reading)
        objection = self.judge(reading, end).objection or self.misleading_fault(reading, end, is_last=False)
        seam, seam_word = end, None
        if objection is None:
            timed = pause is None or self._room.engine.config.speech.word_timestamps
            words = self.words(reading, timed)[len(self.committed) :]
            if pause is None:
                words = self._agreed(words, reading, now)
                seam_word = words[-1]
                seam = self._quietest_near(max(seam_word.end, self.window_start + AGREEMENT_STEP))
            self.committed += words
            self.language = reading.decode.language
        elif reading.decode.words:
            self.lost = objection
        self.window_start, self._seam_word = seam, seam_word

    def _without_echo(self, reading: Reading) -> Reading:
        """An example that is read off the prompt would act. If it was really said, it is heard with no prompt too."""
        matcher = self._room.engine.matcher_for(reading.cue.language)
        examples = matcher.examples(reading.cue.language) if matcher and reading.cue.prompt else []
        return self._recognizer.unprompted(reading) if is_read_off(reading.decode.text, examples) else reading

    def _agreed(self, words: list[Word], reading: Reading, now: Samples) -> list[Word]:
        earlier_end = now - AGREEMENT_STEP
        earlier = self._new_words(self.draft(earlier_end, reading.decode.language).decode.words)
        agreed = words[: agreed_length(earlier[:-1], words)]
        # The window must move, so an early dispute goes to the longer window, which had more to go on.
        if not agreed or agreed[-1].end < (self.window_start + now) // 2:
            return [word for word in words if word.end <= earlier_end] or words[:1]
        return agreed

    def _quietest_near(self, position: Samples) -> Samples:
        """Word times are a few hundredths out, and the level dips between words."""
        step = FRAME // 2
        candidates = range(position - SEAM_SEARCH, min(position + SEAM_SEARCH, self._room.tape.now - step) + 1, step)
        return min(
            candidates,
            key=lambda at: (self._room.tape.audio(at - step, at + step) ** 2).sum(),
            default=position,
        )

    def _new_words(self, words: Sequence[Word]) -> tuple[Word, ...]:
        if self._seam_word and words and words[0].key == self._seam_word.key:
            return tuple(words[1:])
        if not self.committed:
            return after_phrase(words, [phrase.text for phrase in self._room.engine.phrases])
        return tuple(words)

    def _cue(self, language: str, expecting: bool, earlier: Sequence[Word] = (), everyday: bool = False) -> Cue:
        """`expecting` says that there surely is speech, so that Whisper may be led on."""
        expected = self._room.prompt(language, everyday) if expecting else ""
        context = join([*(self._opening.context or earlier), *self.committed][-CONTEXT_WORDS:])
        lead = self._opening.lead if self.window_start == self._opening.start else ""
        # Without a comma it may take the wake phrase for all that there is.
        return Cue(language, f"{expected} {context}".strip(), lead + comma(language) if lead and expecting else lead)

    def _span(self, end: Samples) -> Span:
        """The window, less the wake phrase: that is no evidence for what follows it."""
        return Span.of(self._room.tape, max(self.window_start, self._opening.lead_end), end)

    def _without_phrase(self, end: Samples) -> Audio:
        """Silenced and not cut, so that word times keep their origin."""
        audio = self._audio(self.window_start, end)
        audio[: self._opening.lead_end - self.window_start] = 0
        return audio

    def _audio(self, start: Samples, end: Samples) -> Audio:
        tape, caller = self._room.tape, self._opening.caller
        return caller.isolate(tape.audio(start, end), tape.sounds(start, end)) if caller else tape.audio(start, end)
