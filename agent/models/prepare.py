"""Downloads and converts a model, so that neither a kill nor a bad disk leaves a broken one in use."""

import errno
import fcntl
import multiprocessing
import os
import shutil
import signal
import threading
import zlib
from contextlib import suppress
from http import HTTPStatus
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from agent.errors import HarkenError, UsageError
from agent.models.hub_client import set_up_hub_client

MODEL_FILES = ["*config.json", "tokenizer.json", "vocabulary.*", "model.bin", "model.safetensors", "model-*"]
SEAL = ".checksum"
CHUNK_BYTES = 1 << 18
WORD_BYTES = 8
ANSWER_SECONDS = 20
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)
REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class NoNetwork(HarkenError):
    """Trying again later may work."""


def is_sound(folder: Path) -> bool:
    """SD cards rot, and CTranslate2 loads wrong weights without a word."""
    try:
        checksum = _checksum(folder)
        if (folder / SEAL).exists():
            return (folder / SEAL).read_bytes() == checksum
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise HarkenError(f"Cannot read the model in {folder}: {error.strerror}.") from error
    if not (folder / "model.bin").exists():
        return False
    # A folder with no seal is taken as it is, and watched from now on.
    with suppress(OSError):
        draft = folder / f"{SEAL}.{os.getpid()}"
        draft.write_bytes(checksum)
        draft.rename(folder / SEAL)
    return True


def tidy(folder: Path) -> Path:
    """Removes what a sound model was made from."""
    shutil.rmtree(_workshop(folder), ignore_errors=True)
    return folder


def _workshop(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.partial")


def complete(folder: Path) -> Path:
    # faster-whisper would fetch a missing tokenizer from the network at each start.
    if not (folder / "tokenizer.json").exists():
        raise UsageError(f"{folder} has no tokenizer.json. Copy it there from the original model.")
    return folder


def prepare(origin: str, folder: Path) -> None:
    """In a process of its own, which gives back the gigabyte that conversion takes."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_work, args=(origin, folder, theirs), daemon=True)
    process.start()
    theirs.close()
    with ours:
        try:
            failure = ours.recv()
        except EOFError:
            failure = HarkenError(f"Preparing {origin} was killed, most likely for lack of memory.")
        process.join()
    if failure:
        raise failure


def _work(origin: str, folder: Path, parent: Connection) -> None:
    def exit_with_the_parent() -> None:
        parent.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_the_parent, daemon=True).start()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_sound(folder):
                _build(origin, folder)
        parent.send(None)
    except HarkenError as error:
        parent.send(error)
    except OSError as error:
        parent.send(HarkenError(f"Cannot write the model to {folder}: {error.strerror}."))


def _build(origin: str, folder: Path) -> None:
    work = _workshop(folder)
    try:
        source = Path(origin) if Path(origin).is_absolute() else _download(origin, work / "download")
        ready = source if (source / "model.bin").exists() else _convert(origin, source, work / "converted")
        (complete(ready) / SEAL).write_bytes(_checksum(ready))
        shutil.rmtree(folder, ignore_errors=True)
        ready.rename(folder)
    except NoNetwork:
        raise  # What has come is kept for the next try.
    except Exception:
        shutil.rmtree(work, ignore_errors=True)
        raise


def _convert(origin: str, source: Path, target: Path) -> Path:
    from agent.models.convert import convert

    target.mkdir(parents=True, exist_ok=True)
    try:
        convert(source, target)
    except (KeyError, FileNotFoundError) as error:
        raise UsageError(f"{origin} is not a Whisper model in safetensors or CTranslate2 form.") from error
    except OSError:
        raise
    except Exception as error:  # The readers, written in Rust, raise plain exceptions.
        raise HarkenError(f"The files of {origin} are damaged: {error}. Get them again.") from error
    return target


def _download(hub_id: str, folder: Path) -> Path:
    set_up_hub_client()
    from huggingface_hub import model_info, snapshot_download
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    try:
        # With no network, the download would return whatever part it has as if that were all.
        model_info(hub_id, timeout=ANSWER_SECONDS)
        snapshot_download(hub_id, local_dir=folder, allow_patterns=MODEL_FILES)
    except Exception as error:  # The hub's client raises its HTTP library's errors as they are.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        # Its Rust half gives no errno.
        if code := next((code for code in DISK_ERRORS if os.strerror(code) in cause), None):
            raise OSError(code, os.strerror(code)) from None
        refused = isinstance(error, HfHubHTTPError) and error.response.status_code in REFUSALS
        raise (HarkenError if refused or isinstance(error, OfflineModeIsEnabled) else NoNetwork)(
            f"Cannot download {hub_id} from huggingface.co: {cause}. "
            "Check the name and the network, or set speech.model to a folder."
        ) from None
    return folder


def _checksum(folder: Path) -> bytes:
    """A CRC of the sums of chunks. It runs at each start, and a CRC of every byte takes several times as long."""
    crc = 0
    for path in sorted(path for path in folder.iterdir() if any(map(path.match, MODEL_FILES))):
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                words = np.frombuffer(chunk, np.uint64, len(chunk) // WORD_BYTES)
                crc = zlib.crc32(words.sum().tobytes() + chunk[words.nbytes :], crc)
    return b"%08x" % crc
