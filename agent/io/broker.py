"""The embedded broker, so that a first run needs no other."""

import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog

HOST = "127.0.0.1"
PORT = 1883
LOCAL_URL = f"mqtt://{HOST}:{PORT}"

log = structlog.get_logger()


def under_systemd() -> bool:
    # Desktop terminals pass an INVOCATION_ID on to their shells.
    return "NOTIFY_SOCKET" in os.environ or ("INVOCATION_ID" in os.environ and not any(map(os.isatty, range(3))))


def local_broker_answers() -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((HOST, PORT)) == 0


@asynccontextmanager
async def broker_if_needed(url: str | None) -> AsyncIterator[None]:
    # As a service it could take the port from a broker that starts later.
    if url or under_systemd() or local_broker_answers():
        yield
        return
    from amqtt.broker import Broker

    # Left to itself, amqtt binds every interface and logs packets.
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{PORT}"}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        }
    )
    await broker.start()
    log.info("No broker is configured or running, so Harken started its own.", url=LOCAL_URL)
    try:
        yield
    finally:
        await broker.shutdown()
