"""`harken models pull`, on the real tiny model, when it is killed or its disk or network fails."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from agent.models import store
from agent.models.prepare import NoNetwork
from tests import rigs
from tests.conftest import require

PULL = [rigs.HARKEN, "models", "pull"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path / "cache"))
    yield tmp_path / "cache"
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)


def pull(name, *wrapper):
    return subprocess.run([*wrapper, *PULL, name], capture_output=True, text=True)


@contextmanager
def pulling(name):
    with rigs.running([*PULL, name], stderr=subprocess.DEVNULL) as process:
        yield process


def test_a_kill_during_the_download_and_one_during_the_conversion_are_mended(cache):
    for sign in ("**/*.incomplete", "**/converted"):
        with pulling("tiny") as process:
            rigs.wait_for(lambda sign=sign: any(cache.glob(sign)), sign)
            helpers = psutil.Process(process.pid).children()
        rigs.wait_for(lambda helpers=helpers: all(map(rigs.has_ended, helpers)), "its helpers to end")
        assert not store.is_prepared("tiny")
    assert pull("tiny").returncode == 0
    assert [path.name for path in (cache / "models").glob("[!.]*")] == ["openai--whisper-tiny"]


def test_a_timeout_that_is_meant_as_no_limit_does_not_stop_a_download():
    assert pull("tiny", "env", "HF_HUB_ETAG_TIMEOUT=1500000000").returncode == 0


def test_one_flipped_bit_is_found_and_mended(checkpoint):
    weights = store.model_folder(checkpoint) / "model.bin"
    sound = weights.read_bytes()
    for damaged in (sound[:1000], sound[:20_000_000] + bytes([sound[20_000_000] ^ 1]) + sound[20_000_001:]):
        weights.write_bytes(damaged)
        assert not store.is_prepared(checkpoint)
    assert "damaged" in pull(checkpoint).stderr
    assert weights.read_bytes() == sound


def test_a_damaged_folder_of_the_users_is_named_and_left_alone(checkpoint, tmp_path):
    mine = shutil.copytree(checkpoint, tmp_path / "mine")
    os.truncate(mine / "model.safetensors", 1_000_000)
    cut_checkpoint = pull(mine)
    (mine / "model.safetensors").rename(mine / "model.bin")
    for result in (cut_checkpoint, pull(mine)):
        assert result.returncode == 1
        assert str(mine) in result.stderr.splitlines()[-1]
        assert "damaged" in result.stderr.splitlines()[-1]
    assert (mine / "model.bin").exists()


@pytest.mark.parametrize("stage", ["download", "conversion"])
def test_a_full_disk_is_named_and_given_back(checkpoint, cache, stage):
    require(not subprocess.run(["unshare", "-m", "true"]).returncode, "a private small disk needs root")
    cache.mkdir()
    script = 'mount -t tmpfs -o size=20m none "$CACHE_DIRECTORY" && "$@"; echo $?; du -sm "$CACHE_DIRECTORY"'
    result = pull("tiny" if stage == "download" else checkpoint, "unshare", "-m", "sh", "-c", script, "sh")
    assert result.stderr.endswith("No space left on device.\n")
    status, megabytes, _ = result.stdout.split()
    assert (status, megabytes in "01") == ("1", True)


def test_with_no_network_a_pull_fails_and_a_daemon_waits(monkeypatch):
    real_endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{rigs.free_port()}")
    with pytest.raises(NoNetwork, match="Cannot download openai/whisper-tiny"):
        store.model_folder("tiny")
    monkeypatch.setattr(store.time, "sleep", lambda _: monkeypatch.setenv("HF_ENDPOINT", real_endpoint))
    assert (store.model_folder("tiny", wait=True) / "model.bin").exists()
