"""The keyword CNN: 2-D convolutions over time and frequency, then a dilated temporal ResNet.

Every layer looks only backwards and hands on the input that it will need again, so the same code
trains on whole scenes and is exported to stream. Tensors are (batch, channels, bands, time):
with time last, oneDNN trains the temporal layers three times as fast.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from agent.models.features import BANDS, HOPS_PER_FRAME

AVERAGE_HOPS = 24
STEM_CHANNELS = (24, 32)
WIDTH = 96
DILATIONS = (1, 2, 4, 8, 3)
"""With the stem, these reach back 1.3 s."""
DROPOUT = 0.1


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
    def __init__(self, dilation: int) -> None:
        super().__init__()
        dilated = Convolution((WIDTH, WIDTH), (1, 3), dilation=dilation)
        self.past_steps = dilated.past_steps
        self.branch = nn.Sequential(dilated, nn.Conv2d(WIDTH, WIDTH, 1, bias=False), nn.BatchNorm2d(WIDTH))

    def forward(self, steps: Tensor) -> Tensor:
        return functional.relu(steps[..., self.past_steps :] + self.branch(steps), inplace=True)


class Network(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        narrow, wide = STEM_CHANNELS
        self.layers = nn.ModuleList(
            [
                Normalise(),
                Convolution((2, narrow), (5, 4), stride=(2, HOPS_PER_FRAME)),
                Convolution((narrow, wide), (3, 3), stride=(2, 1)),
                Convolution((wide, wide), (3, 3)),
                Convolution((wide, WIDTH), (BANDS // 4, 1), pad_bands=False),
                *map(Residual, DILATIONS),
            ]
        )
        self.dropout = nn.Dropout(DROPOUT)
        self.classify = nn.Linear(WIDTH, classes)

    def forward(self, mel: Tensor, pasts: Sequence[Tensor] = ()) -> tuple[Tensor, list[Tensor]]:
        """From (batch, hops, BANDS) to (batch, frames, classes) logits, and the pasts for the next call."""
        steps, new_pasts = mel.transpose(1, 2)[:, None], list[Tensor]()
        for layer in self.layers:
            assert isinstance(layer, CausalLayer)
            if layer.past_steps:
                if pasts:
                    steps = torch.cat([pasts[len(new_pasts)], steps], dim=3)
                else:
                    steps = functional.pad(steps, (layer.past_steps, 0))
                new_pasts.append(steps[..., -layer.past_steps :])
            steps = layer(steps)
            if self.training:
                # oneDNN's fast layout.
                steps = steps.contiguous(memory_format=torch.channels_last)
        return self.classify(self.dropout(steps[:, :, 0].transpose(1, 2))), new_pasts
