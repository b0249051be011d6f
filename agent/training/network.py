"""The keyword CNN: 2-D convolutions over time and frequency, then a dilated temporal ResNet.

Every layer looks only backwards and hands on the input that it will need again, so the same code
trains on whole scenes and is exported to stream. Tensors are (batch, channels, bands, time):
with time last, oneDNN trains the temporal layers three times as fast.
"""

from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from agent.models.features import BANDS, HOPS_PER_FRAME
from agent.training.clips import HINT_WIDTH

AVERAGE_HOPS = 24
STEM_CHANNELS = (32, 48)
STEM_DILATIONS = (1, 2)
STEM_LAYERS = 4 + len(STEM_DILATIONS)
WIDTH = 128
DILATIONS = (1, 2, 4, 8, 3)
"""With the stem, these reach back 1.4 s."""
DROPOUT = 0.1
SOUND_LAYERS = STEM_LAYERS + 3
"""These imitate the teacher, and the rest make words of their sounds."""


class CausalLayer(nn.Module):
    """`forward` takes its input with `past_steps` earlier steps in front."""

    past_steps: int


class Normalise(CausalLayer):
    """Two views that ignore gain: each hop less its mean, and each band less its recent average."""

    past_steps = AVERAGE_HOPS - 1

    def forward(self, mel: Tensor) -> Tensor:
        now = mel[..., self.past_steps :]
        recent = functional.avg_pool2d(mel, (1, AVERAGE_HOPS), stride=1)
        return torch.cat([now - now.mean(dim=2, keepdim=True), now - recent], dim=1)


class Convolution(CausalLayer):
    def __init__(
        self,
        channels: tuple[int, int],
        kernel: tuple[int, int],
        stride: tuple[int, int] = (1, 1),
        dilation: int = 1,
        pad_bands: bool = True,
    ) -> None:
        super().__init__()
        self.past_steps = (kernel[1] - 1) * dilation + 1 - stride[1]
        padding = (kernel[0] // 2 if pad_bands else 0, 0)
        self.convolve = nn.Conv2d(*channels, kernel, stride, padding, (1, dilation), bias=False)
        self.norm = nn.BatchNorm2d(channels[1])

    def forward(self, steps: Tensor) -> Tensor:
        return functional.relu(self.norm(self.convolve(steps)), inplace=True)


class Residual(CausalLayer):
    def __init__(self, width: int, dilation: int, bands: int = 1) -> None:
        super().__init__()
        dilated = Convolution((width, width), (bands, 3), dilation=dilation)
        self.past_steps = dilated.past_steps
        across = nn.Conv2d(width, width, (bands, 1), padding=(bands // 2, 0), bias=False)
        self.branch = nn.Sequential(dilated, across, nn.BatchNorm2d(width))

    def forward(self, steps: Tensor) -> Tensor:
        return functional.relu(steps[..., self.past_steps :] + self.branch(steps), inplace=True)


class Spotter(nn.Module):
    """What training and export need of a network.

    Calling it gives (batch, frames, classes) logits, and its guess at the teacher's hints if it makes one.
    """

    labels: tuple[str, ...]
    """The columns of `stream`."""
    classify: nn.Linear
    """To the classes being learnt: labels, then auxiliary words, then background."""
    kernel_rate: float

    def stream(self, mel: Tensor, pasts: Iterator[Tensor] | None = None) -> tuple[Tensor, list[Tensor]]:
        """From (1, hops, BANDS) to (frames, labels) probabilities, and the pasts for the next call."""
        raise NotImplementedError

    def logits(self, steps: Tensor) -> Tensor:
        logits: Tensor = self.classify(functional.dropout(steps[:, :, 0].transpose(1, 2), DROPOUT, self.training))
        return logits

    def probabilities(self, steps: Tensor, labels: int) -> Tensor:
        return self.logits(steps)[0].softmax(dim=1)[:, :labels]


class Network(Spotter):
    kernel_rate = 0.02

    def __init__(self, labels: Sequence[str], classes: int, imitates: bool = False) -> None:
        super().__init__()
        narrow, wide = STEM_CHANNELS
        self.labels = tuple(labels)
        self.layers = nn.ModuleList(
            [
                Normalise(),
                Convolution((2, narrow), (5, 4), stride=(2, HOPS_PER_FRAME)),
                Convolution((narrow, wide), (3, 3), stride=(2, 1)),
                *(Residual(wide, dilation, bands=3) for dilation in STEM_DILATIONS),
                Convolution((wide, WIDTH), (BANDS // 4, 1), pad_bands=False),
                *(Residual(WIDTH, dilation) for dilation in DILATIONS),
            ]
        )
        self.classify = nn.Linear(WIDTH, classes)
        imitate = nn.Sequential(nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, HINT_WIDTH))
        self.imitate = imitate if imitates else None

    def forward(self, mel: Tensor) -> tuple[Tensor, Tensor | None]:
        sounds, _ = run_layers(self.layers[:SOUND_LAYERS], as_steps(mel))
        words, _ = run_layers(self.layers[SOUND_LAYERS:], sounds)
        return self.logits(words), self.imitate(sounds[:, :, 0].transpose(1, 2)) if self.imitate else None

    def stream(self, mel: Tensor, pasts: Iterator[Tensor] | None = None) -> tuple[Tensor, list[Tensor]]:
        steps, new_pasts = run_layers(self.layers, as_steps(mel), pasts)
        return self.probabilities(steps, len(self.labels)), new_pasts


def as_steps(mel: Tensor) -> Tensor:
    return mel.transpose(1, 2)[:, None]


def run_layers(
    layers: Iterable[nn.Module], steps: Tensor, pasts: Iterator[Tensor] | None = None
) -> tuple[Tensor, list[Tensor]]:
    """Takes a past for each layer that has one, and gives the new ones. With no pasts, the stream starts here."""
    new_pasts = []
    for layer in layers:
        assert isinstance(layer, CausalLayer)
        if layer.past_steps:
            steps = torch.cat([next(pasts), steps], dim=3) if pasts else functional.pad(steps, (layer.past_steps, 0))
            new_pasts.append(steps[..., -layer.past_steps :])
        steps = layer(steps)
        if not pasts:
            # oneDNN's fast layout.
            steps = steps.contiguous(memory_format=torch.channels_last)
    return steps, new_pasts
