"""Makes a patch look like another patient's, scanner's or surgeon's work."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from spine_training.network import AIR_HU, VOXEL_MM


def vary_appearance(hu: Tensor, vertebra: Tensor, random: Generator) -> tuple[Tensor, Tensor]:
    """Returns the changed HU and vertebra share. Cement and steams keep the label under them."""
    hu = _vary_bone(hu, vertebra, random)
    for chance, paint in ((0.3, _add_contrast), (0.2, _fill_cavity), (0.1, _add_steams)):
        if random.random() < chance:
            hu = paint(hu, vertebra, random)
    if random.random() < 0.35:
        hu = _vary_sharpness(hu, random)
    if random.random() < 0.6:
        hu = _add_noise(hu, random)
    if random.random() < 0.2:
        axis = int(random.choice((0, 0, 0, 1, 2)))
        hu = _along(hu, axis, _thick_slices(hu.shape[axis], random))
    if random.random() < 0.3:
        hu, vertebra = _cut(hu, vertebra, random)
    return hu, vertebra


def _vary_bone(hu: Tensor, vertebra: Tensor, random: Generator) -> Tensor:
    kind = random.random()
    if kind < 0.25:  # Osteoporosis empties the marrow and spares some cortex.
        hu = hu - hu.clamp(0, 300) * vertebra * random.uniform(0.1, 0.7)
    elif kind < 0.45:  # Young or sclerotic marrow.
        hu = hu + (450 - hu).clamp(0, 350) * vertebra * random.uniform(0.1, 0.6)
    return hu + (hu - 60).clamp(min=0) * (random.lognormal(0, 0.22) - 1) + random.normal(0, 15)


def _add_contrast(hu: Tensor, vertebra: Tensor, random: Generator) -> Tensor:
    """Brightens the soft tissue in an upright ellipsoid, like a vessel or an organ."""
    radius_mm = 4 + 30 * random.random() ** 2
    centre = random.uniform(0, hu.shape)
    vessel = _ellipsoid(hu.shape, centre, (random.uniform(20, 150), radius_mm, radius_mm))
    soft_tissue = (hu / 30 + 1).clamp(0, 1) * (1 - vertebra)
    return hu + vessel * soft_tissue * random.uniform(80, 450)


def _fill_cavity(hu: Tensor, vertebra: Tensor, random: Generator) -> Tensor:
    """Puts cement, or a flat cleft of gas, into a vertebra."""
    radii_mm, fill_hu = random.uniform(5, 17, 3), random.uniform(700, 3000)
    if random.random() < 0.3:
        radii_mm[0], fill_hu = random.uniform(1, 3), random.uniform(-900, -200)
    cavity = _ellipsoid(hu.shape, _point_in(vertebra, random), tuple(radii_mm))
    return hu + (fill_hu - hu) * cavity * vertebra


def _add_steams(hu: Tensor, vertebra: Tensor, random: Generator) -> Tensor:
    """Adds steams from behind, each with its rod and a dark streak."""
    for _ in range(random.integers(1, 4)):
        centre, radius_mm = _point_in(vertebra, random), random.uniform(2.5, 4.5)
        steam = _ellipsoid(hu.shape, centre, (radius_mm, 32, radius_mm))
        rod = _ellipsoid(hu.shape, centre + np.array([0, 22, 0]), (60, 3.5, 3.5))
        streak = _ellipsoid(hu.shape, centre, (radius_mm, 70, 3 * radius_mm))
        hu = (hu - streak * random.uniform(0, 250)).lerp(torch.tensor(3000.0), steam.maximum(rod))
    return hu


def _vary_sharpness(hu: Tensor, random: Generator) -> Tensor:
    """Mimics a softer or a sharper reconstruction kernel."""
    return hu.lerp(_blur(hu), random.uniform(-1.2, 0.7))


def _add_noise(hu: Tensor, random: Generator) -> Tensor:
    noise = torch.randn(hu.shape, generator=torch.Generator().manual_seed(_seed(random)))
    if random.random() < 0.4:
        noise = 3 * _blur(noise)
    return hu + noise * min(random.exponential(35), 130)


def _thick_slices(count: int, random: Generator) -> Tensor:
    """The matrix that averages a row of voxels into slices and interpolates it back."""
    width = random.uniform(2, 5.5) / VOXEL_MM
    centres = torch.arange(-random.uniform(0, width), count + width, width)
    distance = (centres[:, None] - torch.arange(count)).abs()
    average = (width / 2 + 0.5 - distance).clamp(0, 1)
    matrix = (1 - distance.T / width).clamp(min=0) @ average
    return matrix / matrix.sum(1, keepdim=True)


def _cut(hu: Tensor, vertebra: Tensor, random: Generator) -> tuple[Tensor, Tensor]:
    """Ends the scan at a plane. The engine, too, sees air beyond a scan's edge."""
    axis = int(random.choice((0, 0, 0, 1, 2)))
    side = hu.shape[axis]
    kept = (torch.arange(side) - random.uniform(0.05, 0.45) * side).clamp(0, 1)
    kept = (kept.flip(0) if random.random() < 0.5 else kept).view(-1, *[1] * (2 - axis))
    return (hu - AIR_HU) * kept + AIR_HU, vertebra * kept


def _blur(volume: Tensor) -> Tensor:
    for axis, side in enumerate(volume.shape):
        tent = (2.0 - (torch.arange(side)[:, None] - torch.arange(side)).abs()).clamp(min=0)
        volume = _along(volume, axis, tent / tent.sum(1, keepdim=True))
    return volume


def _along(volume: Tensor, axis: int, matrix: Tensor) -> Tensor:
    return (volume.movedim(axis, -1) @ matrix.T).movedim(-1, axis).contiguous()


def _ellipsoid(shape: torch.Size, centre: np.ndarray, radii_mm: tuple[float, ...]) -> Tensor:
    z, y, x = (
        ((torch.arange(side) - at) * VOXEL_MM / radius).square()
        for side, at, radius in zip(shape, centre, radii_mm, strict=True)
    )
    return torch.clamp((1.2 - z[:, None, None] - y[:, None] - x) * 2.5, 0, 1)


def _point_in(vertebra: Tensor, random: Generator) -> np.ndarray:
    """A voxel of a vertebra, or the patch's corner if it shows none."""
    inside = (vertebra[::2, ::2, ::2] > 0.9).nonzero() * 2
    return inside[random.integers(len(inside))].numpy() if len(inside) else np.zeros(3)


def _seed(random: Generator) -> int:
    return int(random.integers(2**62))
