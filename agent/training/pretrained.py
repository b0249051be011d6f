"""Teaches a trained model new words, and leaves those that it has exactly as they are.

The package holds no recordings of the shipped words, so nothing could keep them from being forgotten. The trained
network is therefore frozen, and a copy of its upper layers learns the new words beside it.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Self

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from agent.models.keywords import KeywordModel
from agent.training.network import STEM_LAYERS, WIDTH, Network, Spotter, as_steps, run_layers

RARE_LOGIT = -3.0
"""A new word starts as unlikely everywhere."""


class Extension(Spotter):
    kernel_rate = 0.008

    def __init__(self, start: Path, labels: Sequence[str], classes: int) -> None:
        super().__init__()
        self.known = KeywordModel(start).thresholds
        self.new = tuple(labels)
        self.labels = tuple(dict.fromkeys([*self.known, *labels]))
        self.base = load_network(start, tuple(self.known))
        self.layers = deepcopy(self.base.layers[STEM_LAYERS:])
        self.classify = nn.Linear(WIDTH, classes)
        self.base.requires_grad_(False)
        for module in self.layers.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.weight.requires_grad_(False)
        with torch.no_grad():
            self.classify.weight.zero_()
            self.classify.bias.fill_(RARE_LOGIT)[-1] = 0

    def train(self, mode: bool = True) -> Self:
        """The file has no batch statistics: they were folded into its kernels."""
        super().train(mode)
        self.base.eval()
        for module in self.layers.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.eval()
        return self

    def forward(self, mel: Tensor) -> tuple[Tensor, Tensor | None]:
        shared, _ = run_layers(self.base.layers[:STEM_LAYERS], as_steps(mel))
        return self.logits(run_layers(self.layers, shared)[0]), None

    def stream(self, mel: Tensor, pasts: Iterator[Tensor] | None = None) -> tuple[Tensor, list[Tensor]]:
        shared, shared_pasts = run_layers(self.base.layers[:STEM_LAYERS], as_steps(mel), pasts)
        known, known_pasts = run_layers(self.base.layers[STEM_LAYERS:], shared, pasts)
        new, new_pasts = run_layers(self.layers, shared, pasts)
        both = torch.cat([self.base.probabilities(known, len(self.known)), self.probabilities(new, len(self.new))], 1)
        # A word that both know gets the higher of its two scores.
        first = [[*self.known, *self.new].index(label) for label in self.labels]
        last = [len(self.known) + self.new.index(w) if w in self.new else self.labels.index(w) for w in self.labels]
        return torch.maximum(both[:, first], both[:, last]), [*shared_pasts, *known_pasts, *new_pasts]


def load_network(path: Path, labels: Sequence[str]) -> Network:
    """From a model that was trained from scratch. Export folded each batch norm into the kernel before it."""
    graph = onnx.load(path).graph
    stored = {
        tensor.name.removesuffix(".half"): torch.tensor(numpy_helper.to_array(tensor), dtype=torch.float32)
        for tensor in graph.initializer
    }
    (classifier,) = (stored[node.input[1]].T for node in graph.node if node.op_type == "MatMul")
    network = Network(labels, len(classifier))
    network.classify.load_state_dict({"weight": classifier, "bias": stored["network.classify.bias"]})
    convolutions = (module for module in network.modules() if isinstance(module, nn.Conv2d))
    norms = (module for module in network.modules() if isinstance(module, nn.BatchNorm2d))
    nodes = (node for node in graph.node if node.op_type == "Conv")
    for convolution, norm, node in zip(convolutions, norms, nodes, strict=True):
        convolution.weight.data, norm.bias.data = stored[node.input[1]], stored[node.input[2]]
        norm.running_var = torch.full_like(norm.bias, 1 - norm.eps)
    return network.eval()
