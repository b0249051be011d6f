"""Converts a Transformers Whisper checkpoint to CTranslate2's int8 format, without torch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors import safe_open
from tokenizers import Tokenizer

TIMESTAMP_STEP_SECONDS = 0.02


class Checkpoint:
    """Reads one tensor at a time, and sets it on a layer of the spec."""

    def __init__(self, folder: Path) -> None:
        files: list[Any] = [safe_open(path, framework="numpy") for path in sorted(folder.glob("model*.safetensors"))]
        self._file_of = {name: file for file in files for name in file.keys()}  # noqa: SIM118

    def tensor(self, name: str) -> Any:
        return self._file_of[f"model.{name}"].get_tensor(f"model.{name}").astype(np.float32, copy=False)

    def set_linear(self, spec: Any, *names: str) -> None:
        """Several layers are stacked into one. Key projections have no bias."""
        weights = [self.tensor(f"{name}.weight") for name in names]
        spec.weight = np.concatenate(weights)
        spec.bias = np.concatenate(
            [
                np.zeros(len(weight), np.float32) if name.endswith("k_proj") else self.tensor(f"{name}.bias")
                for name, weight in zip(names, weights, strict=True)
            ]
        )

    def set_norm(self, spec: Any, name: str) -> None:
        spec.gamma = self.tensor(f"{name}.weight")
        spec.beta = self.tensor(f"{name}.bias")

    def set_stack(self, spec: Any, name: str) -> None:
        """The parts that the encoder and the decoder share."""
        spec.position_encodings.encodings = self.tensor(f"{name}.embed_positions.weight")
        self.set_norm(spec.layer_norm, f"{name}.layer_norm")
        for index, layer in enumerate(spec.layer):
            at = f"{name}.layers.{index}"
            self.set_linear(layer.self_attention.linear[0], *(f"{at}.self_attn.{x}_proj" for x in "qkv"))
            self.set_linear(layer.self_attention.linear[1], f"{at}.self_attn.out_proj")
            self.set_norm(layer.self_attention.layer_norm, f"{at}.self_attn_layer_norm")
            self.set_linear(layer.ffn.linear_0, f"{at}.fc1")
            self.set_linear(layer.ffn.linear_1, f"{at}.fc2")
            self.set_norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")

    def set_cross_attention(self, spec: Any, name: str) -> None:
        self.set_linear(spec.linear[0], f"{name}.q_proj")
        self.set_linear(spec.linear[1], f"{name}.k_proj", f"{name}.v_proj")
        self.set_linear(spec.linear[2], f"{name}.out_proj")
        self.set_norm(spec.layer_norm, f"{name}_layer_norm")


def convert(source: Path, target: Path) -> None:
    """Fills the folder `target` with a model that faster-whisper opens."""
    shape = json.loads((source / "config.json").read_bytes())
    generation = json.loads((source / "generation_config.json").read_bytes())
    spec = WhisperSpec(
        shape["encoder_layers"],
        shape["encoder_attention_heads"],
        shape["decoder_layers"],
        shape["decoder_attention_heads"],
    )
    checkpoint = Checkpoint(source)
    checkpoint.set_linear(spec.encoder.conv1, "encoder.conv1")
    checkpoint.set_linear(spec.encoder.conv2, "encoder.conv2")
    checkpoint.set_stack(spec.encoder, "encoder")
    checkpoint.set_stack(spec.decoder, "decoder")
    for index, layer in enumerate(spec.decoder.layer):
        checkpoint.set_cross_attention(layer.attention, f"decoder.layers.{index}.encoder_attn")
    spec.decoder.embeddings.weight = checkpoint.tensor("decoder.embed_tokens.weight")
    spec.decoder.projection.weight = spec.decoder.embeddings.weight

    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.register_vocabulary(_vocabulary(source / "tokenizer.json", shape["vocab_size"]))
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        shutil.copyfile(source / name, target / name)


def _vocabulary(path: Path, size: int) -> list[str]:
    ids = Tokenizer.from_file(str(path)).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)
    return tokens + [f"<|{step * TIMESTAMP_STEP_SECONDS:.2f}|>" for step in range(size - len(tokens))]
