"""The converter, against CTranslate2's own, which needs torch and Transformers."""

import json

import pytest

from agent.errors import UsageError
from agent.models.store import model_folder


def read(path):
    return json.loads(path.read_bytes())


def test_it_writes_the_same_weights_as_the_official_converter(checkpoint, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    from ctranslate2.converters import TransformersConverter

    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path / "cache"))
    ours, theirs = model_folder(checkpoint), tmp_path / "official"
    TransformersConverter(checkpoint).convert(str(theirs), quantization="int8")
    assert (ours / "model.bin").read_bytes() == (theirs / "model.bin").read_bytes()
    assert read(ours / "vocabulary.json") == read(theirs / "vocabulary.json")
    for key in ("suppress_ids", "suppress_ids_begin", "lang_ids", "alignment_heads"):
        assert read(ours / "config.json")[key] == read(theirs / "config.json")[key]


def test_a_folder_that_is_no_model_is_refused_and_nothing_is_kept_as_one(tmp_path, monkeypatch):
    monkeypatch.setenv("CACHE_DIRECTORY", str(tmp_path / "cache"))
    for _ in range(2):
        with pytest.raises(UsageError, match="not a Whisper model"):
            model_folder(str(tmp_path))
