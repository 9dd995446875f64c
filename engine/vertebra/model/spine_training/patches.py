"""Cuts randomly placed, turned, scaled and warped patches out of scans."""

import math
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from spine_training.appearance import vary_appearance
from spine_training.network import AIR_HU, OFFSET_UNIT_MM, VOXEL_MM, to_cells
from spine_training.scans import AXIS, LAST_CERVICAL, UNKNOWN, Scan

T = TypeVar("T")

PATCH_SHAPE = (56, 64, 56)  # z, y, x
_HALF_SIZE_MM = torch.tensor(PATCH_SHAPE[::-1]) * VOXEL_MM / 2
_OTHER_BONE_SHARE = 0.15
_NECK_SHARE = 0.34


class Patch(NamedTuple):
    """The network's input and its targets, which have one entry for each 2x2x2 cell."""

    hu: Tensor
    vertebra: Tensor  # The share of each of the eight voxels that is vertebra.
    known: Tensor
    offset: Tensor
    offset_weight: Tensor


def draw_patch(scans: list[Scan], random: Generator) -> Patch:
    scan, centre, zoom = _draw_place(scans, random)
    to_patient = _draw_pose(zoom, random)
    warp = torch.tensor(random.normal(0, random.uniform(0.01, 0.065), (1, 3, 6, 4, 4))).float()
    cells = _lattice(tuple(side // 2 for side in PATCH_SHAPE))

    # Warping a coarse lattice and enlarging that is much cheaper than warping every voxel.
    knots = _lattice(warp.shape[2:], to_corners=True) + warp[0].movedim(0, 3)
    knots = (knots @ to_patient.T + centre) @ scan.to_unit[:3, :3].T + scan.to_unit[:3, 3]
    grid = _enlarge(knots, PATCH_SHAPE)
    hu = _sample(scan.above_air, grid, "bilinear") + AIR_HU
    # Steepening undoes the blur that interpolation adds to the partial volumes.
    vertebra = (_sample(scan.vertebra, grid, "bilinear") * 1.5 - 0.25).clamp_(0, 1)
    owner = _sample(scan.owner, _enlarge(knots, cells.shape[:3]), "nearest").long()
    hu, vertebra = vary_appearance(hu, vertebra, random)

    centroids = _unwarp((scan.centroids - centre) @ to_patient.inverse().T, warp)
    offset = (centroids[owner] - cells) * (_HALF_SIZE_MM / OFFSET_UNIT_MM)
    vertebra = to_cells(vertebra)
    return Patch(
        hu=hu[None],
        vertebra=vertebra,
        known=(owner != UNKNOWN)[None].float(),
        offset=offset.nan_to_num().movedim(3, 0),
        offset_weight=(vertebra.mean(0).sqrt() * offset[..., 0].isfinite())[None],
    )


def _draw_place(scans: list[Scan], random: Generator) -> tuple[Scan, Tensor, float]:
    """A scan, a point in it, and how much larger than life the patch shows it."""
    vertebrae = [(s, v) for s in scans for v in s.vertebra_points if s.centroids[v, 0].isfinite()]
    necks = [(s, v) for s, v in vertebrae if v <= LAST_CERVICAL]
    necks += [(s, v) for s, v in necks if v <= AXIS]  # These two are like no other vertebra.
    zoom = math.exp(random.uniform(-0.27, 0.27))
    if random.random() < _OTHER_BONE_SHARE and any(len(s.other_bone_points) for s in scans):
        scan = _choose(scans, [len(s.other_bone_points) ** 0.3 for s in scans], random)
        point = scan.other_bone_points[random.integers(len(scan.other_bone_points))]
    else:
        choices = necks if necks and random.random() < _NECK_SHARE else vertebrae
        scan, label = _choose(
            choices, [s.trust * len(s.vertebra_points[v]) ** 0.5 for s, v in choices], random
        )
        points = scan.vertebra_points[label]
        # Leaning towards the centroid keeps more of the spine in the patch.
        point = points[random.integers(len(points))].lerp(
            scan.centroids[label], random.random() ** 2
        )
        if label <= LAST_CERVICAL:
            zoom *= 1.15  # The engine magnifies necks.
    return scan, point + torch.tensor(random.normal(0, 6, 3)).float(), zoom


def _choose(choices: list[T], weights: list[float], random: Generator) -> T:
    return choices[random.choice(len(choices), p=np.divide(weights, sum(weights)))]


def _draw_pose(zoom: float, random: Generator) -> Tensor:
    """The matrix from the patch's [-1, 1] cube to patient millimetres."""
    turn = Rotation.from_rotvec(random.normal(0, (15, 9, 11)), degrees=True).as_matrix()
    stretch = random.lognormal(0, 0.08, 3) * (random.choice((-1, 1)), 1, 1) / zoom
    return torch.tensor(turn * stretch).float() * _HALF_SIZE_MM


def _lattice(shape: tuple[int, ...], to_corners: bool = False) -> Tensor:
    """(z, y, x, 3) positions in the [-1, 1] cube: of voxel centres, or from face to face."""
    return functional.affine_grid(torch.eye(3, 4)[None], [1, 1, *shape], to_corners)[0]


def _enlarge(knots: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Interpolates knots that span the cube from face to face at the centres of `shape`."""
    weights = []
    for count, side in zip(knots.shape, shape, strict=False):
        at = (torch.arange(side) + 0.5) / side * (count - 1)
        weights.append((1 - (at[:, None] - torch.arange(count)).abs()).clamp(min=0))
    planes = torch.einsum("yj,ijxc->iyxc", weights[1], weights[2] @ knots)
    return (weights[0] @ planes.flatten(1)).view(*shape, 3)


def _unwarp(points: Tensor, warp: Tensor) -> Tensor:
    """Solves p + warp(p) = point for p, by fixed-point iteration."""
    solution = points
    for _ in range(4):
        at = solution.nan_to_num()[None, None, None]
        moved = functional.grid_sample(warp, at, padding_mode="border", align_corners=True)
        solution = points - moved[0, :, 0, 0].T
    return solution


def _sample(volume: Tensor, grid: Tensor, mode: str) -> Tensor:
    return functional.grid_sample(volume[None, None], grid[None], mode, align_corners=False)[0, 0]
