"""Runs one live source: a thread that captures, and one that feeds its session."""

import math
import threading
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from agent.core.messages import Hearing, Lost, Mute
from agent.io.clock import HUNG_SECONDS, now
from agent.io.heartbeat import BEAT_SECONDS
from agent.io.sources import Source
from agent.pipeline.inbox import Inbox

if TYPE_CHECKING:
    from agent.pipeline.flow import Flow

CLOSE_SECONDS = 2 * BEAT_SECONDS


class Listener:
    def __init__(self, name: str, source: Source, muted: bool) -> None:
        self.name = name
        self.inbox = Inbox()
        self.inbox.put_control(Mute(muted))
        self._source = source
        self._stopping = threading.Event()
        self._failure: Exception | None = None
        self._capturing = False
        self._busy_since = math.inf

    def run(self, session: "Flow") -> None:
        """Returns once the source has ended or `stop` was called. Raises what the source raised."""
        # A daemon thread, because a read can hang in the kernel.
        capture = threading.Thread(target=self._capture, name=f"capture {self.name}", daemon=True)
        capture.start()
        try:
            self._feed(session)
        finally:
            self._busy_since = math.inf
            session.abort("shutdown" if self._stopping.is_set() else "gap")
            self._stopping.set()
        capture.join(CLOSE_SECONDS)
        if self._failure:
            raise self._failure

    @property
    def is_working(self) -> bool:
        """Whether capture and decoding have made progress lately. Waiting for input is progress."""
        captured_at = self._source.heartbeat.last if self._capturing else math.inf
        return not self._failure and now() - min(captured_at, self._busy_since) < HUNG_SECONDS

    def stop(self) -> None:
        self._stopping.set()
        self.inbox.end()

    def _feed(self, session: "Flow") -> None:
        while True:
            while self.inbox.is_empty() and session.use_spare_time():
                self._busy_since = now()
            self._busy_since = math.inf
            if self.inbox.is_empty():
                self._stopping.wait(session.nap_seconds)
            mail = self.inbox.take()
            self._busy_since = now()
            if self._stopping.is_set():
                return
            # The microphone went away after these frames, which would otherwise open an utterance that nothing ends.
            deaf = mail.controls.pop(Hearing) if mail.controls.get(Hearing) == Hearing(False) else None
            for message in mail.controls.values():
                session.handle(message)
            if mail.lost:
                session.handle(mail.lost)
            session.feed(mail.frames)
            if deaf:
                session.handle(deaf)
            if mail.ended:
                if not self._failure:
                    session.close()
                return

    def _capture(self) -> None:
        source = self._source
        source.heartbeat.start()
        self._capturing = True
        try:
            with closing(source.frames):
                for item in source.frames:
                    source.heartbeat.beat()
                    if isinstance(item, np.ndarray):
                        while (
                            source.can_wait
                            and not self.inbox.wait_for_room(BEAT_SECONDS)
                            and not self._stopping.is_set()
                        ):
                            source.heartbeat.beat()
                        self.inbox.put_audio(item)
                    elif isinstance(item, Lost):
                        self.inbox.put_lost(item)
                    elif item:
                        self.inbox.put_control(item)
                    if self._stopping.is_set():
                        break
        except Exception as error:  # Raised again by `run`, where the daemon sees it.
            self._failure = error
        self._capturing = False
        self.inbox.end()
