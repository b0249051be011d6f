"""Acts on Harken's commands, and asks a language model about whatever else is said.

    python examples/subscriber.py --ask "ollama run llama3.2"

The --ask program gets the text on its standard input, never through a shell.
"""

import argparse
import asyncio
import json
import shlex
import subprocess
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import aiomqtt

MAX_AGE = timedelta(seconds=10)
"""A command that waited out a network fault is no longer wanted. Both machines need the right time."""
REMEMBERED_EVENTS = 1000
ANSWER_SECONDS = 60


class Subscriber:
    def __init__(self, act: Callable[[str, dict[str, Any]], None], ask: Callable[[str], None]) -> None:
        self._act = act
        self._ask = ask
        self._seen: deque[tuple[str, str]] = deque(maxlen=REMEMBERED_EVENTS)

    def handle(self, event: dict[str, Any], now: datetime) -> None:
        # MQTT may deliver an event twice.
        identity = (event["utterance"], event["type"])
        if identity in self._seen:
            return
        self._seen.append(identity)
        if abs(now - datetime.fromisoformat(event["time"])) > MAX_AGE:
            print(f"Refused an old {event['type']} event, from {event['time']}")
        elif event["type"] == "intent":
            self._act(event["name"], event["slots"])
        # Any other reason means that the text must not act, through a model or otherwise.
        elif event["type"] == "unmatched" and event["reason"] == "no_match":
            self._ask(event["text"])


def act(name: str, slots: dict[str, Any]) -> None:
    """Put your own actions here."""
    if name in ("HassTurnOn", "HassTurnOff"):
        print(f"Switching {slots} {'on' if name == 'HassTurnOn' else 'off'}")
    else:
        print(f"No action for {name} {slots}")


def ask(command: str | None, text: str) -> None:
    if command is None:
        print(f"Not a command: {text}")
        return
    try:
        subprocess.run(shlex.split(command), input=text.encode(), timeout=ANSWER_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        print(f"The language model failed: {error}")


async def listen(host: str, port: int, subscriber: Subscriber) -> None:
    async with aiomqtt.Client(host, port) as client:
        await client.subscribe([("harken/+/intent/+", 1), ("harken/+/unmatched", 1)])
        async for message in client.messages:
            await asyncio.to_thread(subscriber.handle, json.loads(message.payload), datetime.now(UTC))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Acts on Harken's commands.")
    parser.add_argument("--host", default="localhost")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--ask", metavar="COMMAND", help="a program that answers the text on its input")
    args = parser.parse_args()
    asyncio.run(listen(args.host, args.port, Subscriber(act, lambda text: ask(args.ask, text))))
