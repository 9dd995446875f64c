"""Muon (Jordan 2024) for the convolutions' kernels, and Adam for the rest."""

from typing import Any

import torch
from torch import Tensor

from spine_training.network import Network

_KERNEL_RATE, _ADAM_RATE = 0.01, 0.002
_MOMENTUM, _DECAY = 0.93, 0.03


class Optimiser:
    """torch.optim.Muon takes only matrices and computes in bfloat16, which many CPUs lack."""

    def __init__(self, network: Network) -> None:
        named = dict(network.named_parameters())
        hidden = [k for k, v in named.items() if v.dim() > 1 and not k.startswith("head")]
        self._kernels = [named.pop(name) for name in hidden]
        self._momenta = [torch.zeros_like(kernel) for kernel in self._kernels]
        self._adam = torch.optim.Adam(named.values())

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Follows the gradients; `rate` is a share of the full learning rate."""
        self._adam.param_groups[0]["lr"] = rate * _ADAM_RATE
        self._adam.step()
        for kernel, momentum in zip(self._kernels, self._momenta, strict=True):
            assert kernel.grad is not None
            momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
            direction = orthogonalise(kernel.grad.lerp(momentum, _MOMENTUM).flatten(1))
            kernel.mul_(1 - rate * _KERNEL_RATE * _DECAY)
            kernel.sub_(direction.view(kernel.shape), alpha=rate * _KERNEL_RATE)

    def state_dict(self) -> dict[str, Any]:
        return {"momenta": self._momenta, "adam": self._adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._momenta = state["momenta"]
        self._adam.load_state_dict(state["adam"])


def orthogonalise(matrix: Tensor) -> Tensor:
    """Brings every singular value of a wide matrix near 1, by Newton-Schulz iteration."""
    matrix = matrix / (torch.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
