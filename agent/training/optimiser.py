"""Muon (Jordan et al., 2024) for the convolution kernels, and AdamW for the rest.

torch's own Muon takes only matrices and computes in bfloat16, which most CPUs emulate slowly.
"""

import torch
from torch import Tensor, nn

KERNEL_RATE = 0.02
KERNEL_DECAY = 0.06
MOMENTUM = 0.9
OTHER_RATE = 0.004
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 4
WARM_UP_SHARE = 0.02


class Optimiser:
    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._kernels = [(weight, torch.zeros_like(weight)) for weight in network.parameters() if weight.ndim > 2]
        self._adam = torch.optim.AdamW([weight for weight in network.parameters() if weight.ndim <= 2])

    def step(self, progress: float) -> None:
        """Applies and clears the gradients. The rate warms up, then falls to zero as `progress` nears 1."""
        pace = min(progress / WARM_UP_SHARE, 1 - progress)
        self._adam.param_groups[0]["lr"] = OTHER_RATE * pace
        self._adam.step()
        with torch.no_grad():
            for kernel, velocity in self._kernels:
                assert kernel.grad is not None
                velocity.lerp_(kernel.grad, 1 - MOMENTUM)
                direction = _orthogonalise(kernel.grad.lerp(velocity, MOMENTUM).flatten(1))
                kernel.mul_(1 - KERNEL_RATE * pace * KERNEL_DECAY)
                kernel.sub_(direction.view(kernel.shape), alpha=KERNEL_RATE * pace)
        self._network.zero_grad()


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Brings every singular value near 1."""
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = nn.functional.normalize(matrix, dim=(0, 1))  # type: ignore[arg-type]
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
