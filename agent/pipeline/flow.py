"""One stream's way through the pipeline: frames and controls in, events out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import structlog

from agent.core.arbitration import Standing
from agent.core.audio import FRAME, Samples, samples, seconds
from agent.core.caller import Caller
from agent.core.messages import ArmKeywords, Control, Flatline, Frame, Hearing, Listen, Lost, Mute, Speaking
from agent.core.opening import Opening
from agent.core.pace import CLOSING_FRAMES, LONGEST_UTTERANCE, WAIT_AFTER_LISTEN, WAIT_AFTER_WAKE
from agent.core.sound import Sound
from agent.errors import HarkenError
from agent.events import Event, Gap, Rejected, State, StateChange, Transcript, Wake
from agent.io.claims import Board
from agent.io.keepsakes import keep_utterance
from agent.io.outbox import FRESH_SECONDS
from agent.pipeline.bid import Bid
from agent.pipeline.calls import Call, CallWatcher
from agent.pipeline.failures import log_failure
from agent.pipeline.listening import Listening
from agent.pipeline.lone_words import LoneWordWatcher
from agent.pipeline.place import Place
from agent.pipeline.spotter import GATE_HOLD, GATE_PROBABILITY, Spotter

LONGEST_REPLY = samples(60)
SECOND_CALL = samples(2)
LONGEST_STANDBY = LONGEST_UTTERANCE // 2
"""A room that another has outranked for this long is hearing that room's speaker."""
NAP_IN_SILENCE_SECONDS = 0.2
NAP_IN_TALK_SECONDS = 0.07

log = structlog.get_logger()


class Flow(ABC):
    """Decodes as it goes, on the caller's thread. Audio that comes meanwhile waits, so the same sound always
    gives the same finals, however fast it is fed.
    """

    def __init__(
        self, place: Place, keywords: LoneWordWatcher, emit: Callable[[Event], None], board: Board | None
    ) -> None:
        self._place = place
        self._tape = place.tape
        self._keywords = keywords
        self._emit = emit
        self._board = board
        self._utterance: Listening | None = None
        self._bid: Bid | None = None
        self._standby: Call | None = None
        """A call that a nearer room seems to have heard too. It goes on being recorded, in silence."""
        self._state: State | None = None
        self._muted = False
        self._hearing = True
        self._flatline = False
        self._listen_wanted = False
        self._speaking_until: Samples = 0
        self._free_from: Samples = 0
        self._cut_until: Samples = 0
        self._decoded_ahead = False
        self._start_afresh()

    @abstractmethod
    def _watch_for_calls(self) -> CallWatcher: ...

    @abstractmethod
    def _listen(self, opening: Opening, now: Samples) -> Listening: ...

    @property
    def nap_seconds(self) -> float:
        """How long frames may gather. Waking for each costs more than hearing it, and interrupts other rooms."""
        if self._utterance or self._standby:
            return 0
        now = self._tape.now
        if not any(sound.probability >= GATE_PROBABILITY for sound in self._tape.sounds(now - GATE_HOLD, now)):
            return NAP_IN_SILENCE_SECONDS
        # Rooms' claims to a call must come together.
        return 0 if self._has_other_rooms else NAP_IN_TALK_SECONDS

    @property
    def _has_other_rooms(self) -> bool:
        return self._board is not None and self._board.has_other_rooms

    def feed(self, frames: Sequence[Frame]) -> None:
        if self._muted:
            self._tape.erase(len(frames) * FRAME)
            return
        sounds = [self._vad.feed(frame.audio) for frame in frames]
        for index, (frame, sound) in enumerate(zip(frames, sounds, strict=True)):
            self._place.arrived = frame.arrived
            self._tape.record(frame.audio, sound)
            with self._surviving():
                # Frames that came during a decode show whether the speaker has resumed, before a command acts.
                self._step(sound, sounds[index + 1 :] if self._decoded_ahead else ())
            self._report_state()
        self._decoded_ahead = False

    def use_spare_time(self) -> bool:
        """Decodes a partial, or the final ahead of its end. Tells whether there was any such work."""
        if self._utterance:
            with self._surviving():
                if (events := self._utterance.use_spare_time()) is not None:
                    self._decoded_ahead = True
                    self._emit_if_fresh(events)
                    return True
        return False

    def handle(self, message: Control | Lost | Hearing | Flatline) -> None:
        now = self._tape.now
        match message:
            case Lost(length, reason):
                self._emit(Gap(source=self._place.name, reason=reason, start=seconds(now), end=seconds(now + length)))
                self.abort("gap", skip=length)
            case Hearing(on) if on != self._hearing:
                self._hearing, self._listen_wanted = on, False
                self.abort("gap")
            case Flatline(on):
                self._flatline = on
            case Mute(on) if on != self._muted:
                self._muted, self._listen_wanted = on, False
                self.abort("muted")
            case Listen() if self._hearing and not self._muted:
                self._listen_wanted = True
            case Speaking(on):
                self._speaking_until = now + LONGEST_REPLY if on else min(now, self._speaking_until)
                if on and self._utterance and not self._utterance.opening.lead:
                    self._end([self._utterance.reject("speaking")])
            case ArmKeywords(words, length):
                if unknown := self._place.engine.unknown_keywords(words):
                    log.warning("The keyword model does not know these words.", words=unknown)
                self._keywords.arm(words, now + length)
        self._report_state()

    def close(self) -> None:
        """The stream has ended, which also ends the speech."""
        for _ in range(CLOSING_FRAMES):
            self.feed([Frame(np.zeros(FRAME, np.float32), self._place.arrived)])
        with self._surviving():
            self._settle_standby(final=True)
            if self._utterance:
                self._end(self._utterance.finish())
        self._report_state()

    def abort(self, reason: str, skip: Samples = 0) -> None:
        """Drops the utterance, if any, and all audio."""
        if self._utterance:
            self._end([self._utterance.reject(reason)])
        self._close_bid()
        self._tape.erase(skip)
        self._cut_until = self._tape.now + self._place.engine.pace.long_pause
        self._start_afresh()
        self._report_state()

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except (HarkenError, BrokenPipeError):
            raise
        except Exception as error:
            log_failure(error)
            self.abort("error")

    def _start_afresh(self) -> None:
        self._vad = self._place.engine.vad.stream()
        self._spotter = Spotter(self._place)
        self._calls = self._watch_for_calls()

    def _step(self, sound: Sound, ahead: Sequence[Sound]) -> None:
        now, utterance = self._tape.now, self._utterance
        has_phrases = bool(self._place.engine.phrases)
        # Someone who is unsure that they were heard calls again.
        is_free = now - utterance.silent_until < SECOND_CALL if utterance else not self._standby
        may_call = has_phrases and is_free
        may_say_keyword = self._keywords.is_armed and not ((utterance or self._standby) and has_phrases)
        self._spotter.feed(sound, wanted=(may_call and self._calls.needs_cnn) or may_say_keyword)
        if may_say_keyword:
            self._emit_if_fresh(self._keywords.check(self._spotter))
        # Claims must not wait their turn at Whisper, and a room that is outranked need not take one.
        hasty = utterance is None and self._has_other_rooms
        call = self._calls.check(self._spotter, hasty) if may_call else None
        if call and (utterance is None or call.start <= utterance.silent_until):
            self._bid_for(call)
            return
        if self._bid and self._bid.update() and self._standby:
            self._settle_standby(final=now - self._standby.end > LONGEST_STANDBY)
            return
        if utterance is None and now > self._speaking_until:
            self._open_unasked(sound)
        self._listen_wanted &= self._utterance is None
        self._feed_utterance(sound, ahead)

    def _feed_utterance(self, sound: Sound, ahead: Sequence[Sound] = ()) -> None:
        utterance = self._utterance
        if utterance and (events := utterance.feed(sound, ahead)):
            self._end(events)
            # After a wake, the rest of a television's talk is no one's business.
            if utterance.sequel and not self._place.engine.phrases:
                self._utterance = self._listen(utterance.sequel, self._tape.now)
                self._cut_until = self._tape.now + self._place.engine.pace.long_pause

    def _open_unasked(self, sound: Sound) -> None:
        before = self._tape.now - FRAME
        if self._listen_wanted:
            self._close_bid()
            self._utterance = self._listen(Opening(before, deadline=before + WAIT_AFTER_LISTEN), before)
        elif sound.is_speech and not self._place.engine.phrases:
            start = max(self._free_from, self._speaking_until, self._tape.start)
            self._utterance = self._listen(Opening(start, cut=before < self._cut_until), before)

    def _bid_for(self, call: Call) -> None:
        if self._utterance:
            self._end([self._utterance.reject("no_speech")])
        self._close_bid()
        if self._board and self._board.has_other_rooms:
            self._bid = Bid(self._board, self._place, call)
        self._standby = call
        self._settle_standby(final=False)

    def _settle_standby(self, final: bool) -> None:
        if call := self._standby:
            standing = self._bid.standing(final) if self._bid else Standing.LEADS
            if standing is Standing.LOST or self._is_late:
                self._close_bid()
            elif standing is Standing.LEADS:
                self._standby = None
                if confirmed := self._calls.settle(call):
                    self._answer(confirmed)
                elif self._bid:
                    self._bid.withdraw()
                    self._close_bid()

    def _answer(self, call: Call) -> None:
        phrase, caller = call.phrase, Caller.of(self._tape, call.start, call.end)
        opening = Opening(call.start, call.heard + WAIT_AFTER_WAKE, phrase.written, call.end, phrase.language, caller)
        self._utterance = self._listen(opening, call.heard)
        self._emit(
            Wake(
                source=self._place.name,
                utterance=self._utterance.id,
                start=seconds(call.start),
                end=seconds(call.end),
                phrase=phrase.text,
                score=call.score,
            )
        )
        for sound in self._tape.sounds(call.heard, self._tape.now):
            self._feed_utterance(sound)

    def _end(self, events: Sequence[Event]) -> None:
        utterance, self._utterance = self._utterance, None
        assert utterance
        if isinstance(events[0], Transcript):
            if self._is_late:
                events = [utterance.reject("late")]
            elif self._bid and self._bid.standing(final=True) is Standing.LOST:
                events = [utterance.reject("other_room")]
        # Ahead of the events, so that a crash between the two loses a command and does not double it.
        self._close_bid(acted=not isinstance(events[0], Rejected))
        self._free_from = samples(events[0].end or 0)
        for event in events:
            self._emit(event)
        engine = self._place.engine
        if engine.live and (count := engine.config.debug.keep_utterances) and not self._muted:
            keep_utterance(events[0], self._tape.audio(utterance.opening.start, self._tape.now), count)

    def _close_bid(self, acted: bool = False) -> None:
        if self._bid:
            self._bid.close(acted)
        self._bid = self._standby = None

    @property
    def _is_late(self) -> bool:
        return self._place.engine.live and self._place.lag_seconds() > FRESH_SECONDS

    def _emit_if_fresh(self, events: Sequence[Event]) -> None:
        for event in () if events and self._is_late else events:
            self._emit(event)

    def _report_state(self) -> None:
        state: State = "listening" if self._utterance else "idle"
        state = "muted" if self._muted else state if self._hearing and not self._flatline else "no_audio"
        if state != self._state:
            self._state = state
            self._emit(StateChange(source=self._place.name, state=state))
