"""The network. engine/vertebra/graph.h is the same graph in C++; change them together."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

AIR_HU = -1024.0
OFFSET_UNIT_MM = 20.0
VOXEL_MM = 1.5
LEAK = 0.1


class Network(nn.Module):
    """A residual U-Net that reads 1.5 mm voxels and works at 3, 6 and 12 mm.

    A full-resolution level would cost as much as the rest, so each 3 mm cell predicts its own
    eight voxels. There is no normalisation: a tile's result does not depend on its other contents.
    """

    def __init__(self) -> None:
        super().__init__()
        fine, middle, coarse = 16, 32, 64
        self.stem = nn.Conv3d(2, fine, 4, stride=2, padding=1)
        self.fine_in = nn.Conv3d(fine, fine, 3, padding=1)
        self.middle_down = nn.Conv3d(fine, middle, 3, stride=2, padding=1)
        self.middle_in = nn.Conv3d(middle, middle, 3, padding=1)
        self.coarse_down = nn.Conv3d(middle, coarse, 3, stride=2, padding=1)
        self.coarse_1 = nn.Conv3d(coarse, coarse, 3, padding=1)
        self.coarse_2 = nn.Conv3d(coarse, coarse, 3, padding=1)
        self.coarse_3 = nn.Conv3d(coarse, coarse, 3, padding=1)
        self.middle_up = nn.Conv3d(coarse, middle, 1)
        self.middle_out_1 = nn.Conv3d(middle, middle, 3, padding=1)
        self.middle_out_2 = nn.Conv3d(middle, middle, 3, padding=1)
        self.fine_up = nn.Conv3d(middle, fine, 1)
        self.fine_out_1 = nn.Conv3d(fine, fine, 3, padding=1)
        self.fine_out_2 = nn.Conv3d(fine, 24, 3, padding=1)
        self.head = nn.Conv3d(24, 8 + 3, 1)
        for layer in self.children():
            assert isinstance(layer, nn.Conv3d) and layer.bias is not None
            nn.init.orthogonal_(layer.weight, gain=0.2 if layer is self.head else 0.8)
            nn.init.zeros_(layer.bias)

    def forward(self, hu: Tensor) -> Tensor:
        """Maps (batch, 1, z, y, x) in HU to (batch, 11, z/2, y/2, x/2).

        x, y and z run to the patient's left, back and head, in multiples of 8 voxels. Channel
        4 dz + 2 dy + dx is the logit that this voxel of the cell is vertebra; channels 8 to 10
        are the x, y and z of the way to that vertebra's centroid, in OFFSET_UNIT_MM.
        """
        windows = torch.stack([(hu[:, 0] / 300).clamp(-1, 2), (hu[:, 0] / 1000).clamp(-1, 2)], -1)
        fine = _activate(self.stem(windows.movedim(-1, 1)))
        fine = _residual(self.fine_in, fine)
        middle = _residual(self.middle_in, _activate(self.middle_down(fine)))
        coarse = _activate(self.coarse_down(middle))
        for layer in (self.coarse_1, self.coarse_2, self.coarse_3):
            coarse = _residual(layer, coarse)
        middle = middle + _enlarge(self.middle_up(coarse))
        middle = _residual(self.middle_out_2, _residual(self.middle_out_1, middle))
        fine = _residual(self.fine_out_1, fine + _enlarge(self.fine_up(middle)))
        output: Tensor = self.head(_activate(self.fine_out_2(fine)))
        return output

    def save(self, path: Path) -> None:
        """Writes the float16 file that the engine embeds."""
        save_file({k: v.cpu().half().contiguous() for k, v in self.state_dict().items()}, path)

    def load(self, path: Path) -> None:
        self.load_state_dict(load_file(path))


def to_cells(voxels: Tensor) -> Tensor:
    """Regroups (z, y, x) as (8, z/2, y/2, x/2), in the order of the network's logits."""
    z, y, x = (side // 2 for side in voxels.shape)
    return voxels.view(z, 2, y, 2, x, 2).permute(0, 2, 4, 1, 3, 5).reshape(z, y, x, 8).movedim(3, 0)


def to_voxels(cells: Tensor) -> Tensor:
    """The inverse of `to_cells`."""
    _, z, y, x = cells.shape
    return cells.reshape(2, 2, 2, z, y, x).permute(3, 0, 4, 1, 5, 2).reshape(2 * z, 2 * y, 2 * x)


def _activate(features: Tensor) -> Tensor:
    return functional.leaky_relu(features, LEAK, inplace=True)


def _residual(layer: nn.Conv3d, features: Tensor) -> Tensor:
    return _activate(layer(features).add_(features))


def _enlarge(features: Tensor) -> Tensor:
    enlarged: Tensor = functional.interpolate(features, scale_factor=2)
    return enlarged
