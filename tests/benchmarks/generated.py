"""Cases that no method was tuned to: other shapes and voxel types, 200 labels, seeds along x."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from numpy.typing import NDArray

Size = tuple[int, ...]


def _save(
    folder: Path, spacing: tuple[float, ...], facts: dict[str, Any], **parts: NDArray[Any]
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    affine = np.diag([-spacing[0], -spacing[1], spacing[2], 1])
    for name, array in parts.items():
        ending = ".nii" if name == "image" else ".nii.gz"
        nib.Nifti1Image(array, affine).to_filename(folder / (name + ending))
    (folder / "case.json").write_text(json.dumps(facts))


def _seeds(truth: NDArray[Any], axis: int, count: int) -> NDArray[Any]:
    where = (
        *[slice(None)] * axis,
        (np.linspace(0.06, 0.94, count) * truth.shape[axis]).astype(int),
    )
    seeds = np.zeros_like(truth)
    seeds[where] = truth[where]
    return seeds


def _image(truth: NDArray[Any], greys: NDArray[Any], noise: float, dtype: type) -> NDArray[Any]:
    """Each label's grey value, with noise, and a fifth darker at one end than at the other."""
    random = np.random.default_rng(1)
    image: NDArray[Any] = np.empty(truth.shape, dtype, order="F")
    for z, shade in enumerate(np.linspace(0.8, 1, truth.shape[2])):
        plane = greys[truth[..., z]] * shade
        image[..., z] = plane + random.normal(0, noise, plane.shape).clip(-4 * noise, 4 * noise)
    return image


def fibres(folder: Path, size: Size) -> None:
    """200 wavy fibres of 16-bit labels that run along z, in 16-bit voxels."""
    random = np.random.default_rng(0)
    x, y = (np.linspace(0, 1, n, endpoint=False) for n in size[:2])
    truth = np.zeros(size, np.uint16, order="F")
    for z, along in enumerate(np.linspace(0, 1, size[2])):
        u = 22 * (x[:, None] + 0.025 * np.sin(5 * along + 4 * y)) - 1
        v = 12 * (y + 0.04 * np.cos(4 * along + 5 * x[:, None])) - 1
        inside = (
            (np.hypot(u % 1 - 0.5, v % 1 - 0.5) < 0.4) & (u >= 0) & (u < 20) & (v >= 0) & (v < 10)
        )
        truth[..., z] = np.where(inside, 3 * (u // 1 + 20 * (v // 1)) + 1, 0)
    greys = np.append(12_000, random.uniform(20_000, 45_000, 600))
    image = _image(truth, greys, 2500, np.uint16)
    _save(folder, (0.5, 0.5, 0.5), {}, image=image, seeds=_seeds(truth, 2, 8), truth=truth)


def layers(folder: Path, size: Size) -> None:
    """Five folded layers in float voxels of a small range, on a long grid, seeded along x."""
    x, y = (np.linspace(0, 1, n) for n in size[:2])
    fold = 0.07 * np.sin(9 * x[:, None] + 3 * y) + 0.04 * np.cos(7 * y - 4 * x[:, None])
    truth = np.zeros(size, np.uint8, order="F")
    for z, height in enumerate(np.linspace(0, 1, size[2])):
        truth[..., z] = np.digitize(height + fold, [0.15, 0.3, 0.38, 0.55, 0.62, 0.85]) % 6
    image = _image(truth, np.array([-1, 3, 1, 4, 2.2, 0.5]) * 1e-3, 6e-4, np.float32)
    _save(folder, (0.4, 0.4, 0.9), {"axis": 0}, image=image, seeds=_seeds(truth, 0, 9), truth=truth)


def beating(folder: Path, size: Size) -> None:
    """A chamber and its wall that contract and drift, in 16-bit voxels."""
    x, y, z = np.meshgrid(
        *(np.linspace(-1, 1, n, dtype="f4") for n in size[:3]), indexing="ij", sparse=True
    )
    image = np.empty(size, np.int16, order="F")
    steps = []
    for time in range(size[3]):
        radius = np.sqrt((x - 0.015 * time) ** 2 + (1.2 * y) ** 2 + z**2) * (1 + 0.03 * time)
        steps.append((radius < 0.65).astype(np.uint8) + (radius < 0.45))
        image[..., time] = _image(steps[-1], np.array([100, 400, 900]), 70, np.int16)
    facts = {"kind": "motion", "from": 0, "to": size[3] - 1}
    _save(folder, (1.2, 1.2, 1.5), facts, image=image, start=steps[0], truth=steps[-1])


GENERATORS: dict[Callable[[Path, Size], None], dict[str, Size]] = {
    fibres: {"small": (200, 110, 48), "large": (880, 480, 500)},
    layers: {"small": (150, 40, 60), "large": (1500, 250, 400)},
    beating: {"small": (64, 64, 40, 5), "large": (384, 384, 192, 6)},
}
