"""Cases that no method was tuned to: other shapes and voxel types, 200 labels, seeds along x.

They are written plane by plane, so that any size takes little memory.
"""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.openers import Opener
from numpy.typing import NDArray

Size = tuple[int, ...]
Plane = NDArray[Any]


@dataclass(frozen=True)
class Phantom:
    size: Size
    spacing: tuple[float, float, float]
    truth: Callable[[int, int], Plane]
    """The labels at a z and a time, indexed [y, x]."""
    greys: NDArray[Any]
    """By label, in the image's type."""
    noise: float
    slices: int = 0
    """How many are seeded, along `axis`. A 4D phantom has its first time point labelled instead."""
    axis: int = 2

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        is_series = len(self.size) == 4
        last = self.size[3] - 1 if is_series else 0
        with contextlib.ExitStack() as stack:
            image = stack.enter_context(self._nifti(folder / "image.nii", self.size))
            given, truth = (
                stack.enter_context(self._nifti(folder / f"{name}.nii.gz", self.size[:3]))
                for name in ("start" if is_series else "seeds", "truth")
            )
            imaged = self._scanner()
            for time, z in np.ndindex(last + 1, self.size[2]):
                labels = self.truth(z, time)
                image(imaged(labels, z))
                if time == 0:
                    given(labels if is_series else labels * self._seeded(z))
                if time == last:
                    truth(labels)
        facts = {"kind": "motion", "from": 0, "to": last} if is_series else {"axis": self.axis}
        (folder / "case.json").write_text(json.dumps(facts))

    def _seeded(self, z: int) -> NDArray[np.bool_]:
        chosen = (np.linspace(0.06, 0.94, self.slices) * self.size[self.axis]).astype(int)
        y, x = np.ogrid[: self.size[1], : self.size[0]]
        return np.isin((x, y, z)[self.axis], chosen)

    def _scanner(self) -> Callable[[Plane, int], Plane]:
        """Gives each label its grey, with noise, and a fifth darker at one end than the other."""
        random, area = np.random.default_rng(1), self.size[0] * self.size[1]
        # Drawing fresh noise for each plane would take longer than segmenting it.
        pool = self.noise * random.standard_normal(area + 2**22, np.float32).clip(-4, 4)
        shades = np.linspace(0.8, 1, self.size[2], dtype=np.float32)

        def imaged(labels: Plane, z: int) -> Plane:
            noise = pool[random.integers(2**22) :][:area].reshape(labels.shape)
            plane: Plane = (self.greys * shades[z]).take(labels) + noise
            return plane.astype(self.greys.dtype)

        return imaged

    @contextlib.contextmanager
    def _nifti(self, path: Path, size: Size) -> Iterator[Callable[[Plane], None]]:
        """Yields what appends a plane. The first one sets the voxels' type."""
        with Opener(str(path), "wb") as file:

            def append(plane: Plane) -> None:
                if file.tell() == 0:
                    header = nib.Nifti1Header()
                    header.set_data_shape(size)
                    header.set_data_dtype(plane.dtype)
                    affine = np.diag([*np.multiply(self.spacing, (-1, -1, 1)), 1])
                    header.set_qform(affine, "scanner")
                    header.write_to(file)
                file.write(plane.tobytes())

            yield append


def _grid(size: Size, low: float) -> list[NDArray[np.float32]]:
    """x, y and z from `low` to 1. The first two broadcast to a plane."""
    x, y, z = (np.linspace(low, 1, n, dtype=np.float32) for n in size[:3])
    return [x, y[:, None], z]


def fibres(*size: int) -> Phantom:
    """200 wavy fibres of 16-bit labels that run along z, in 16-bit voxels."""
    x, y, along = _grid(size, 0)

    def truth(z: int, _: int) -> Plane:
        u = 22 * (x + 0.025 * np.sin(5 * along[z] + 4 * y)) - 1
        v = 12 * (y + 0.04 * np.cos(4 * along[z] + 5 * x)) - 1
        column, row = np.floor(u), np.floor(v)
        inside = (u - column - 0.5) ** 2 + (v - row - 0.5) ** 2 < 0.4**2
        inside &= (u >= 0) & (u < 20) & (v >= 0) & (v < 10)
        return np.asarray(np.where(inside, 3 * (column + 20 * row) + 1, 0), np.uint16)

    greys = np.append(12_000, np.random.default_rng(0).uniform(20_000, 45_000, 600))
    return Phantom(size, (0.5, 0.5, 0.5), truth, greys.astype(np.uint16), 2500, slices=8)


def layers(*size: int) -> Phantom:
    """Five folded layers in float voxels of a small range, on a long grid, seeded along x."""
    x, y, height = _grid(size, 0)
    fold = 0.07 * np.sin(9 * x + 3 * y) + 0.04 * np.cos(7 * y - 4 * x)

    def truth(z: int, _: int) -> Plane:
        layer = np.digitize(height[z] + fold, [0.15, 0.3, 0.38, 0.55, 0.62, 0.85])
        return np.asarray(layer % 6, np.uint8)

    greys = np.array([-1e-3, 3e-3, 1e-3, 4e-3, 2.2e-3, 0.5e-3], np.float32)
    return Phantom(size, (0.4, 0.4, 0.9), truth, greys, 6e-4, slices=9, axis=0)


def beating(*size: int, dtype: type = np.int16) -> Phantom:
    """A chamber and its wall that contract and drift, about 31 time points to a beat."""
    x, y, z_at = _grid(size, -1)

    def truth(z: int, time: int) -> Plane:
        phase = np.sin(time / 5, dtype=np.float32)
        squared = ((x - 0.075 * phase) ** 2 + (1.2 * y) ** 2 + z_at[z] ** 2) * (1 + phase / 7) ** 2
        labels: Plane = np.add(squared < 0.65**2, squared < 0.45**2, dtype=np.uint8)
        return labels

    return Phantom(size, (1.2, 1.2, 1.5), truth, np.array([65, 115, 200], dtype), 12)


def insect(*size: int) -> Phantom:
    """A body of three bulges with 24 organs that wind through it, in 8 bits; 1 slice in 40."""
    x, y, along = _grid(size, -1)
    radius, angle = np.hypot(x, y), np.arctan2(y, x)

    def truth(z: int, _: int) -> Plane:
        width = (0.6 + 0.2 * np.cos(9 * along[z])) * np.sqrt(1.01 - along[z] ** 4)
        turn = (angle + 1.5 * along[z]) * np.float32(6 / np.pi) + 12
        sector, ring = turn.astype(np.uint8), (2.4 / width * radius).clip(0, 9).astype(np.uint8)
        is_organ = (ring < 2) & (turn - sector < 0.8) & (radius > 0.15 * width)
        return np.asarray(np.where(is_organ, 2 + sector % 12 + 12 * ring, radius < width), np.uint8)

    greys = np.append([50, 90], np.random.default_rng(0).permutation(np.linspace(125, 215, 24)))
    return Phantom(size, (0.01,) * 3, truth, greys.astype(np.uint8), 9, slices=size[2] // 40)


PHANTOMS: dict[str, Callable[[], Phantom]] = {
    "fibres_small": lambda: fibres(200, 110, 48),
    "layers_small": lambda: layers(150, 40, 60),
    "beating_small": lambda: beating(64, 64, 40, 5),
    "fibres_middle": lambda: fibres(440, 240, 200),
    "layers_middle": lambda: layers(750, 125, 200),
    "beating_middle": lambda: beating(192, 192, 96, 6),
    "fibres_large": lambda: fibres(880, 480, 500),
    "layers_large": lambda: layers(1500, 250, 400),
    "beating_large": lambda: beating(384, 384, 192, 6),
    "wasp_tenth": lambda: insect(500, 460, 1185),
    "wasp": lambda: insect(1077, 992, 2553),
    "beating_34": lambda: beating(384, 384, 192, 34, dtype=np.uint8),
    "beating_343": lambda: beating(384, 384, 192, 343, dtype=np.uint8),
}
