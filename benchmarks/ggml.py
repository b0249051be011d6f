"""Writes a Transformers Whisper checkpoint as a q8_0 model for whisper.cpp, so that it runs the same weights."""

import json
import struct
from pathlib import Path

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from agent.models.hub_client import set_up_hub_client

MAGIC = 0x67676D6C
FILE_TYPE_Q8_0 = 2007
F32, F16, Q8_0 = 0, 1, 8
BLOCK = 32
END_OF_TEXT = 50257
SHAPE_KEYS = (
    *("vocab_size", "max_source_positions", "d_model", "encoder_attention_heads", "encoder_layers"),
    *("max_target_positions", "d_model", "decoder_attention_heads", "decoder_layers", "num_mel_bins"),
)
RENAMES = {
    "model.": "",
    "layers": "blocks",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
}


def write_ggml(hub_id: str, target: Path) -> None:
    set_up_hub_client()
    shape = json.loads(Path(hf_hub_download(hub_id, "config.json")).read_bytes())
    filters = FeatureExtractor(shape["num_mel_bins"]).mel_filters
    with target.open("wb") as file:
        file.write(_ints(MAGIC, *(shape[key] for key in SHAPE_KEYS), FILE_TYPE_Q8_0, *filters.shape))
        file.write(filters.tobytes() + _ints(END_OF_TEXT))
        file.writelines(_ints(len(token)) + token for token in _tokens(hub_id))
        for name, tensor in load_file(hf_hub_download(hub_id, "model.safetensors")).items():
            for old, new in RENAMES.items():
                name = name.replace(old, new)
            if "conv" in name and tensor.ndim == 1:
                tensor = tensor[:, None]
            kind, data = _encode(name, tensor)
            file.write(_ints(tensor.ndim, len(name), kind, *tensor.shape[::-1]) + name.encode() + data)


def _ints(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def _tokens(hub_id: str) -> list[bytes]:
    """The vocabulary spells bytes that do not print as the characters from 256 up."""
    hidden = [byte for byte in range(256) if byte <= 32 or 127 <= byte <= 160 or byte == 173]
    ids = json.loads(Path(hf_hub_download(hub_id, "vocab.json")).read_bytes())
    spellings = sorted(ids, key=ids.get)[:END_OF_TEXT]
    return [bytes(code if code < 256 else hidden[code - 256] for code in map(ord, token)) for token in spellings]


def _encode(name: str, tensor: np.ndarray) -> tuple[int, bytes]:
    if tensor.ndim == 3:
        return F16, tensor.astype("<f2").tobytes()
    if tensor.ndim == 1 or "conv" in name or "positional" in name:
        return F32, tensor.astype("<f4").tobytes()
    blocks = tensor.reshape(-1, BLOCK)
    scales = np.abs(blocks).max(axis=1, keepdims=True) / 127
    steps = np.round(blocks / np.maximum(scales, 1e-30)).astype(np.int8)
    return Q8_0, np.hstack([scales.astype("<f2").view(np.int8), steps]).tobytes()
