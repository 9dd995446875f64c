"""Reads labelled scans in VerSe's layout and prepares them for sampling."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from spine_training.network import AIR_HU

Array = NDArray[Any]

UNKNOWN = 255  # In a mask: a voxel to leave out of the loss.
ATLAS, AXIS, LAST_CERVICAL, L5, L6, SACRUM, COCCYX = 1, 2, 7, 24, 25, 26, 27
_BONE_HU = 150


@dataclass(frozen=True)
class Scan:
    """Volumes are indexed (z, y, x); points are (x, y, z) in patient millimetres (LPS)."""

    above_air: Tensor  # HU above air, so that sampling outside the scan gives air.
    vertebra: Tensor  # 1 in any vertebra, else 0.
    owner: Tensor  # The nearest vertebra's label, or UNKNOWN.
    to_unit: Tensor  # 4x4, from a point to the [-1, 1] cube of `grid_sample`.
    centroids: Tensor  # By label; NaN where the scan cuts off much of the vertebra.
    vertebra_points: dict[int, Tensor]
    other_bone_points: Tensor
    trust: float  # Scales how often its vertebrae are drawn: half, if its mask admits to doubt.


def find_scans(folder: Path) -> list[tuple[Path, Path]]:
    """Pairs each NAME_seg-vert_msk.nii.gz under `folder` with its NAME_ct.nii.gz."""
    images = {path.name: path for path in folder.rglob("*_ct.nii.gz")}
    pairs = []
    for mask in sorted(folder.rglob("*_seg-vert_msk.nii.gz")):
        name = mask.name.replace("_seg-vert_msk", "_ct")
        if name not in images:
            raise FileNotFoundError(f"{mask} has no image named {name}")
        pairs.append((images[name], mask))
    if not pairs:
        raise FileNotFoundError(f"{folder} holds no *_seg-vert_msk.nii.gz")
    return pairs


def read_volume(path: Path) -> tuple[Array, Array]:
    """The voxels, indexed (x, y, z), and the matrix from an index to a point."""
    image = nibabel.Nifti1Image.from_filename(path)
    return np.asanyarray(image.dataobj), np.diag([-1.0, -1, 1, 1]) @ np.asarray(image.affine)


def prepare_scan(hu: Array, mask: Array, to_patient: Array) -> Scan:
    """Takes what `read_volume` gives. The sacrum and coccyx count as background."""
    if hu.shape != mask.shape:
        raise ValueError(f"the image is {hu.shape} and its mask {mask.shape}")
    unknown = mask == UNKNOWN
    labels = np.where(np.isin(mask, (UNKNOWN, SACRUM, COCCYX)), 0, mask).astype(np.uint8)
    voxels = {int(v): np.argwhere(labels == v) for v in np.unique(labels) if v}
    points = {v: _to_points(at, to_patient) for v, at in voxels.items()}
    centroids = torch.full((UNKNOWN + 1, 3), torch.nan)
    for label in _nearly_whole(voxels, labels.shape):
        centroids[label] = points[label].mean(0)

    owner = labels
    if points:
        spacing_mm = np.linalg.norm(to_patient[:3, :3], axis=0)
        gap_mm, nearest = ndimage.distance_transform_edt(labels == 0, spacing_mm, True, True)
        owner = labels[tuple(nearest)]
        unknown |= _beyond_ends(owner, gap_mm, points, to_patient)

    size = np.array(hu.shape)
    index_to_unit = np.diag([*(2 / size), 1])
    index_to_unit[:3, 3] = 1 / size - 1
    other_bone = np.argwhere((hu > _BONE_HU) & (labels == 0) & ~unknown)
    return Scan(
        above_air=_to_tensor(np.maximum(hu - AIR_HU, 0).astype(np.float32)),
        vertebra=_to_tensor((labels > 0).astype(np.float32)),
        owner=_to_tensor(np.where(unknown, UNKNOWN, owner).astype(np.float32)),
        to_unit=torch.tensor(index_to_unit @ np.linalg.inv(to_patient)).float(),
        centroids=centroids,
        vertebra_points=points,
        other_bone_points=_to_points(other_bone, to_patient),
        trust=0.5 if (mask == UNKNOWN).any() else 1,
    )


def _nearly_whole(voxels: dict[int, Array], shape: tuple[int, ...]) -> list[int]:
    """Leaves out the vertebrae that touch the scan's edge and are smaller than their neighbours."""
    whole = []
    for label, at in voxels.items():
        touches_edge = (at == 0).any() or (at == np.array(shape) - 1).any()
        largest_nearby = max(len(voxels.get(label + step, ())) for step in range(-2, 3))
        if not touches_edge or len(at) > 0.7 * largest_nearby:
            whole.append(label)
    return whole


def _beyond_ends(
    owner: Array, gap_mm: Array, points: dict[int, Tensor], to_patient: Array
) -> Array:
    """Where a vertebra may lie unlabelled: VerSe skips those that a scan shows only in part."""
    x, y, z = (np.arange(owner.shape[axis]) * to_patient[2, axis] for axis in range(3))
    height_mm = x[:, None, None] + y[:, None] + z + to_patient[2, 3]
    centre_mm = {label: float(at[:, 2].mean()) for label, at in points.items()}
    top, *_ = by_height = sorted(centre_mm, key=lambda label: -centre_mm[label])
    bottom = by_height[-1]
    beyond = np.zeros(owner.shape, bool)
    if top != ATLAS:
        beyond |= height_mm > centre_mm[top] - 12
    if bottom not in (L5, L6):
        beyond |= height_mm < centre_mm[bottom] + 5
    at_ends: Array = beyond & np.isin(owner, (top, bottom)) & (gap_mm > 1.6) & (gap_mm < 60)
    return at_ends


def _to_points(indices: Array, to_patient: Array) -> Tensor:
    return torch.tensor(indices @ to_patient[:3, :3].T + to_patient[:3, 3]).float()


def _to_tensor(volume: Array) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(volume.T))
