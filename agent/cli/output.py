"""Events go to stdout and logs to stderr: readable on a terminal, JSON otherwise."""

import io
import logging
import shutil
import sys

import structlog

from agent.events import Event, Intent, Keyword, Partial, Rejected, StateChange, Transcript, Unmatched, Wake

ERASE_LINE = "\r\x1b[K"


def set_up_output() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
    on_terminal = sys.stderr.isatty()
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("%H:%M:%S" if on_terminal else "iso", utc=not on_terminal),
            structlog.dev.ConsoleRenderer() if on_terminal else structlog.processors.JSONRenderer(ensure_ascii=False),
        ],
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    # The libraries' own logs can hold payloads, and so speech. Their failures reach us as exceptions.
    logging.getLogger().addHandler(logging.NullHandler())


def print_json(event: Event) -> None:
    if not isinstance(event, StateChange):
        print(event.to_json())


def print_readable(event: Event) -> None:
    match event:
        case StateChange():
            return
        case Partial(text=text):
            # It must fit one line to be erased, and Korean and Chinese characters are two columns wide.
            room = (shutil.get_terminal_size().columns - 3) // (1 if text.isascii() else 2)
            print(f"{ERASE_LINE}… {text[-room:]}", end="", flush=True)
            return
        case Wake(phrase=detail) | Keyword(word=detail) | Rejected(reason=detail) | Unmatched(reason=detail):
            pass
        case Transcript():
            detail = f"{event.text}  ({event.latency_ms} ms)"
        case Intent():
            detail = f"{event.name} {event.slots}"
        case _:
            detail = ""
    print(f"{ERASE_LINE}{event.source}  {event.type:<10}  {detail}")
