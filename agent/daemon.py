"""Wires the sources, the engine and the broker together, and takes them down in order."""

import asyncio
import signal
import socket
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import structlog

from agent.config import Config
from agent.core.messages import Control, Mute
from agent.errors import HarkenError
from agent.events import Event, Gap
from agent.io.broker import broker_if_needed
from agent.io.mqtt import MqttLink
from agent.io.sources import open_source
from agent.io.state import remember_mute, was_muted
from agent.pipeline.engine import Engine
from agent.pipeline.listener import Listener

CONNECT_PATIENCE_SECONDS = 2

log = structlog.get_logger()


class Daemon:
    def __init__(self, read_config: Callable[[], Config], show: Callable[[Event], None] | None) -> None:
        """Loads the models, which may take a download."""
        self._read_config = read_config
        self._config = config = read_config()
        self._show = show
        self._listeners = {
            source.name: Listener(source.name, open_source(source), was_muted(source.name)) for source in config.sources
        }
        self._link = MqttLink(config.mqtt, _daemon_id(config), list(self._listeners), self._on_control)
        self._engine = Engine(config, live=True)
        self._engine.warm_up()
        self._stop = asyncio.Event()
        self._reload = asyncio.Event()

    async def run(self) -> None:
        """Until a signal, a failure, or the end of every source."""
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, self._stop.set)
        loop.add_signal_handler(signal.SIGINT, self._stop.set)
        loop.add_signal_handler(signal.SIGHUP, self._reload.set)
        async with broker_if_needed(self._config.mqtt.url):
            services = [asyncio.create_task(self._link.run()), asyncio.create_task(self._reload_when_asked())]
            for service in services:
                service.add_done_callback(lambda _: self._stop.set())
            try:
                # So that a retained mute is obeyed from the first frame.
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._link.tried.wait(), CONNECT_PATIENCE_SECONDS)
                await self._listen()
            finally:
                await self._link.go_offline()
                for service in services:
                    service.cancel()
                    with suppress(asyncio.CancelledError):
                        await service

    async def _listen(self) -> None:
        loop = asyncio.get_running_loop()

        def emit(event: Event) -> None:
            loop.call_soon_threadsafe(self._on_event, event)

        def on_end(ended: asyncio.Future[None]) -> None:
            if ended.exception() or all(future.done() for future in running):
                self._stop.set()

        with ThreadPoolExecutor(len(self._listeners) or 1, "session") as threads:
            running = [loop.run_in_executor(threads, one.run, self._engine, emit) for one in self._listeners.values()]
            for future in running:
                future.add_done_callback(on_end)
            self._link.go_online()
            phrases = [phrase.text for phrase in self._config.wake.phrases]
            log.info("Listening.", sources=list(self._listeners), wake=phrases or "none: all speech is transcribed")
            await self._stop.wait()
            for listener in self._listeners.values():
                listener.stop()
            failures = await asyncio.gather(*running, return_exceptions=True)
        for failure in filter(None, failures):
            raise failure

    def _on_event(self, event: Event) -> None:
        self._link.publish(event)
        if isinstance(event, Gap):
            log.warning("Audio was lost.", source=event.source, reason=event.reason)
        if self._show:
            self._show(event)

    def _on_control(self, source: str, control: Control) -> None:
        self._listeners[source].inbox.put_control(control)
        if isinstance(control, Mute):
            remember_mute(source, control.on)

    async def _reload_when_asked(self) -> None:
        while await self._reload.wait():
            self._reload.clear()
            try:
                await asyncio.to_thread(lambda: self._engine.reload_grammar(self._read_config()))
                log.info("Reloaded the templates.")
            except HarkenError as error:
                log.error("Kept the old templates.", cause=str(error))


def _daemon_id(config: Config) -> str:
    """The same after a restart, and different for daemons that share a host."""
    names = "/".join([config.mqtt.prefix, *sorted(source.name for source in config.sources)])
    return f"{socket.gethostname()}-{zlib.crc32(names.encode()):08x}"
