"""Runs Biomedisa on the CPU, with its defaults, on seeded cases.

Usage: biomedisa_peer.py OUT_FOLDER CASE_FOLDER...

For each case it leaves CASE.nii.gz and CASE.json, which holds the seconds of one warm
`smart_interpolation` call on arrays in memory. A case that is already there is kept.
"""

import json
import sys
import time
from pathlib import Path

import nibabel as nib
import numpy as np
from biomedisa.interpolation import smart_interpolation
from numpy.typing import NDArray

PLATFORM = "opencl_Portable_CPU"


def segment(image: NDArray[np.generic], seeds: NDArray[np.generic]) -> NDArray[np.uint8]:
    """Labels for arrays indexed z, y, x."""
    return np.asarray(smart_interpolation(image, seeds, platform=PLATFORM)["regular"], np.uint8)


def warm_up() -> None:
    """Makes Numba and OpenCL compile before anything is timed."""
    image = np.random.default_rng(0).integers(0, 255, (16, 16, 16), np.uint8)
    seeds = np.zeros_like(image)
    seeds[8, 4:12, 4:12] = 1
    segment(image, seeds)


def run_case(case: Path, out: Path) -> None:
    image, seeds = (
        nib.Nifti1Image.from_filename(case / f"{part}.nii.gz") for part in ("image", "seeds")
    )
    arrays = [np.ascontiguousarray(np.asanyarray(file.dataobj).T) for file in (image, seeds)]
    start, cpu_start = time.perf_counter(), time.process_time()
    labels = segment(*arrays)
    times = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu_start}
    nib.Nifti1Image(labels.T, image.affine).to_filename(out / f"{case.name}.nii.gz")
    (out / f"{case.name}.json").write_text(json.dumps(times) + "\n")


def main() -> None:
    out, *cases = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    warm_up()
    for case in cases:
        if not (out / f"{case.name}.json").exists():
            run_case(case, out)


if __name__ == "__main__":
    main()
