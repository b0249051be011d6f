"""Finds a Whisper model on disk, or downloads and converts it once."""

import fcntl
import hashlib
import multiprocessing
import os
import re
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from pathlib import Path

import numpy as np
import structlog
from numpy.typing import NDArray

from agent.config import user_folder
from agent.errors import HarkenError, UsageError

SIZE = re.compile(r"(tiny|base|small|medium)(\.en)?|large-v[23]|large-v3-turbo")
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
MODEL_FILES = ["*config.json", "tokenizer.json", "vocabulary.*", "model.bin", "model.safetensors", "model-*"]

log = structlog.get_logger()


def model_folder(name: str) -> Path:
    """The CTranslate2 folder for a size, a hub id or a folder. It asks the network only for a new model."""
    local = Path(name)
    if local.is_absolute():
        if (local / "model.bin").exists():
            return _complete(local)
        key = f"{local.name}-{hashlib.sha256(bytes(local)).hexdigest()[:8]}"
    elif SIZE.fullmatch(name) or HUB_ID.fullmatch(name):
        name = name if "/" in name else f"openai/whisper-{name}"
        key = name.replace("/", "--")
    else:
        raise UsageError(f'"{name}" is no model. Give a size (tiny, base, small, ...), a hub id or a folder.')
    folder = _cache_folder() / "models" / key
    if not folder.exists():
        _prepare_once(name, folder)
    return folder


def cached_array(
    inputs: Sequence[Path], recipe: str, compute: Callable[[], NDArray[np.float32]]
) -> NDArray[np.float32]:
    """Computes an array once for these files and this recipe, to keep it out of every later start."""
    stamps = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in inputs]
    path = _cache_folder() / "arrays" / f"{hashlib.sha256(repr((stamps, recipe)).encode()).hexdigest()[:24]}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path), np.float32)
    array = compute()
    # A cache that is read-only costs only time, and a half-written file fails to load.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, array)
    return array


def _cache_folder() -> Path:
    return Path(os.environ.get("CACHE_DIRECTORY") or user_folder("XDG_CACHE_HOME", ".cache"))


def _complete(folder: Path) -> Path:
    # faster-whisper would fetch a missing tokenizer from the network at each start.
    if not (folder / "tokenizer.json").exists():
        raise UsageError(f"{folder} has no tokenizer.json. Copy it there from the original model.")
    return folder


def _prepare_once(name: str, folder: Path) -> None:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if folder.exists():
                return
            log.info("Preparing the model. This happens once.", model=name, folder=str(folder))
            # In a process of its own, which gives back the gigabyte that conversion takes.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                pool.submit(_prepare, name, folder).result()
    except OSError as error:
        raise HarkenError(f"Cannot write the model to {folder}: {error.strerror}.") from error
    except BrokenProcessPool as error:
        raise HarkenError(f"Converting {name} was killed, most likely for lack of memory.") from error


def _prepare(name: str, folder: Path) -> None:
    from agent.models.convert import convert

    # The rename comes last, so a folder that exists is whole.
    work = folder.with_name(f"{folder.name}.partial")
    source = Path(name) if Path(name).is_absolute() else _download(name, work / "download")
    ready = source
    if not (source / "model.bin").exists():
        ready = work / "converted"
        ready.mkdir(parents=True, exist_ok=True)
        try:
            convert(source, ready)
        except (KeyError, FileNotFoundError) as error:
            raise UsageError(f"{name} is not a Whisper model in safetensors or CTranslate2 form.") from error
    _complete(ready).rename(folder)
    shutil.rmtree(work)


def _download(hub_id: str, folder: Path) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(hub_id, local_dir=folder, allow_patterns=MODEL_FILES)
    except Exception as error:  # The hub's client raises its HTTP library's errors as they are.
        cause = str(error).strip().partition("\n")[0]
        raise HarkenError(
            f"Cannot download {hub_id} from huggingface.co: {cause} "
            "Check the name and the network, or set speech.model to a folder."
        ) from None
    return folder
