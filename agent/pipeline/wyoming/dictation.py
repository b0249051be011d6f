"""Speech to text where the client says when the speech is over."""

from collections import deque

from wyoming.asr import Transcript

from agent.core.audio import FRAME, Audio, Samples, samples
from agent.core.endpointing import Endpointer
from agent.core.intents import Command, Refusal
from agent.core.opening import Opening
from agent.core.pace import COMMAND_PAUSE, POST_ROLL, PRE_ROLL, RECORDING
from agent.core.sound import Sound
from agent.core.tape import LONGEST_ONSET
from agent.core.words import CLOSING_MARKS, CONTINUING_MARKS, join
from agent.errors import HarkenError
from agent.pipeline.engine import Engine
from agent.pipeline.outcome import Outcome
from agent.pipeline.room import Room
from agent.pipeline.transcriber import Transcriber

LONGEST_SECONDS = 300
KEPT_PAUSE = COMMAND_PAUSE + POST_ROLL
UNKNOWN_AREA = "wherever the client is"


class Dictation:
    """`feed` decodes only what would fall off the tape, so audio that comes in a rush is read in one window.

    The middle of a long pause is left out: Whisper would take it for the end.
    """

    def __init__(self, engine: Engine, language: str | None) -> None:
        self._room = Room("wyoming", UNKNOWN_AREA, engine, language or engine.config.speech.languages[0])
        self._language = language
        self._vad = engine.vad.stream()
        self._endpointer = Endpointer(0)
        self._held: deque[tuple[Audio, Sound]] = deque(maxlen=LONGEST_ONSET // FRAME)
        self._length: Samples = 0
        self._transcriber: Transcriber | None = None
        self._outcome: Outcome | None = None

    def feed(self, frame: Audio) -> None:
        self._length += FRAME
        if self._length > samples(LONGEST_SECONDS):
            raise HarkenError(f"Audio to transcribe may last {LONGEST_SECONDS} seconds at most.")
        tape, endpointer, sound = self._room.tape, self._endpointer, self._vad.feed(frame)
        self._held.append((frame, sound))
        if self._transcriber and endpointer.pause >= KEPT_PAUSE and not sound.is_speech:
            return
        while self._held:
            frame, sound = self._held.popleft()
            tape.record(frame, sound)
            endpointer.feed(sound)
        if self._transcriber is None and endpointer.start is not None:
            start = max(tape.start, tape.onset(endpointer.start) - PRE_ROLL)
            self._transcriber = Transcriber(self._room, Opening(start, language=self._language))
        self._slide_at(RECORDING.window)

    def use_spare_time(self) -> bool:
        """Decodes a step ahead of the end. Tells whether there was any such work."""
        endpointer = self._endpointer
        if self._transcriber is None:
            return False
        if endpointer.pause < endpointer.post_roll:
            return not endpointer.pause and self._slide_at(self._room.engine.pace.window)
        known, outcome = self._outcome, self._current_outcome(self._transcriber)
        if outcome is not known:
            return bool(outcome.first)
        likely_over = endpointer.pause >= COMMAND_PAUSE or not (outcome.sounds_open or endpointer.stirring)
        return likely_over and outcome.prepare("final")

    def finish(self) -> Transcript:
        transcriber = self._transcriber
        if transcriber is None:
            return Transcript("", language=self._language)
        self._room.hurried = True
        final = self._current_outcome(transcriber).final
        language = final.reading.decode.language
        is_whole = not (transcriber.lost or final.objection)
        if is_whole and isinstance(final.meaning, Command):
            return Transcript(_working_words(final.meaning), language=language)
        text = join(transcriber.committed if final.objection else final.words)
        # A client cannot be told of a doubt, and would carry the command out.
        in_doubt = not is_whole or final.meaning == Refusal("ambiguous")
        return Transcript("" if in_doubt and self._is_command(text, language) else text, language=language)

    def _is_command(self, text: str, language: str) -> bool:
        matcher = self._room.engine.matcher_for(language)
        return bool(text and matcher and isinstance(matcher.match(text, language, self._room.area), Command))

    def _slide_at(self, length: Samples) -> bool:
        transcriber, now = self._transcriber, self._endpointer.now
        if transcriber is None or now - transcriber.window_start < length:
            return False
        transcriber.slide(self._endpointer)
        self._outcome = None
        return True

    def _current_outcome(self, transcriber: Transcriber) -> Outcome:
        endpointer = self._endpointer
        end = min(endpointer.now, max(endpointer.end, transcriber.window_start) + endpointer.post_roll)
        if self._outcome is None or self._outcome.end != end:
            self._outcome = Outcome(self._room, transcriber, end)
        return self._outcome


def _working_words(command: Command) -> str:
    """As heard, unless Home Assistant needs another spelling. Only the client knows which room "here" is."""
    if command.wording is None or UNKNOWN_AREA in command.wording:
        return command.text
    marks = "".join((*CLOSING_MARKS, *CONTINUING_MARKS))
    heard, spelt = ([word.strip(marks) for word in text.casefold().split()] for text in (command.text, command.wording))
    return command.text if heard == spelt else command.wording
