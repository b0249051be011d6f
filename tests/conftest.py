import os
import shutil
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from hypothesis import HealthCheck, settings

from agent.models.hub_client import set_up_hub_client
from agent.models.prepare import MODEL_FILES
from tests import fakes, rigs

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def require(present, reason):
    """Skips where something is missing, but fails in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    """No test reads the user's config or state. Only the downloaded models are shared."""
    (tmp_path / "xdg" / "harken").mkdir(parents=True)
    (tmp_path / "xdg" / "harken" / "config.toml").touch()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    for name in ("STATE_DIRECTORY", "INVOCATION_ID", "NOTIFY_SOCKET"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def fake_models(tmp_path, monkeypatch):
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path / "cache"))
    monkeypatch.setattr("agent.pipeline.engine.model_folder", lambda name, wait: name)
    monkeypatch.setattr("agent.pipeline.engine.Whisper", fakes.FakeWhisper)
    monkeypatch.setattr("agent.pipeline.ears.VadModel", fakes.FakeVad)
    monkeypatch.setattr("agent.pipeline.ears.KeywordModel", fakes.FakeKeywords)


@pytest.fixture
def good_sound(monkeypatch):
    """Scripted speech is a square wave, which passes for clipping."""
    for name in ("fault", "grave_fault"):
        monkeypatch.setattr(f"agent.pipeline.judge.{name}", lambda *_: None)


@pytest.fixture
def has_mosquitto():
    require(shutil.which("mosquitto", path=rigs.SEARCH_PATH), "Mosquitto is not installed")


@pytest.fixture
def broker(has_mosquitto, tmp_path):
    with rigs.mosquitto(tmp_path) as port:
        yield port


@pytest.fixture
def subscriber(broker):
    with rigs.Subscriber(broker) as client:
        yield client


@pytest.fixture
def has_pulseaudio():
    require(shutil.which("pulseaudio") and shutil.which("paplay"), "PulseAudio is not installed")


@pytest.fixture(scope="session")
def checkpoint():
    set_up_hub_client()
    return snapshot_download("openai/whisper-tiny", allow_patterns=[*MODEL_FILES, "*.json"])


@pytest.fixture(scope="session")
def recordings():
    if "HARKEN_AUDIO" not in os.environ:
        pytest.skip("HARKEN_AUDIO does not name the real recordings")
    return Path(os.environ["HARKEN_AUDIO"])
