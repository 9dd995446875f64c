"""Times and scores `tomoseg track`, through time and from slice to slice.

A case is a folder of NIfTI files. One with a 4D image has start and truth, and a case.json that
names their time points as "from" and "to"; it is scored on the slices that the truth covers. One
with a 3D image has seeds and truth, and is tracked both ways from the middle one of its seeded
slices. Options that this script does not know go to tomoseg, such as --device=cuda.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

import nibabel as nib
import numpy as np
from numpy.typing import NDArray
from seeded import TOMOSEG, part, print_row, read

Labels = NDArray[np.uint16]


def mean_dice(found: Labels, truth: Labels, given: Labels) -> float:
    """Over the labels that are both given and true."""
    labels = [label for label in np.intersect1d(given, truth) if label > 0]
    pairs = ((found == label, truth == label) for label in labels)
    return mean(float(2 * (a & b).sum() / (a.sum() + b.sum())) for a, b in pairs)


def track(image: Path, start: Path, options: list[str]) -> tuple[Labels, float]:
    """The labels and the engine's seconds."""
    with tempfile.TemporaryDirectory() as folder:
        labels, report = Path(folder, "labels.nii"), Path(folder, "report.json")
        command: list[str | Path] = [TOMOSEG, "track", image, start, "-o", labels]
        result = subprocess.run(
            [*command, "--report", report, *options], capture_output=True, text=True, check=False
        )
        if result.returncode != 0:
            raise SystemExit(result.stderr)
        return read(labels).copy(), json.loads(report.read_text())["engine_seconds"]


def through_time(case: Path, options: list[str]) -> tuple[float, float, float]:
    """The Dice of copying and of tracking, and the seconds for each step."""
    facts = json.loads((case / "case.json").read_text())
    start, truth = read(part(case, "start")), read(part(case, "truth"))
    steps = [f"--from={facts['from']}", f"--to={facts['to']}"]
    labels, seconds = track(part(case, "image"), part(case, "start"), [*steps, *options])
    covered = np.asarray(truth.any(axis=(0, 1)))
    copied, tracked = (
        mean_dice(found[..., covered], truth[..., covered], start)
        for found in (start, labels[..., facts["to"]])
    )
    return copied, tracked, seconds / abs(facts["to"] - facts["from"])


def through_slices(case: Path, reach: int, options: list[str]) -> tuple[float, float, float]:
    """The same, scored on the slices within `reach` of the start."""
    seeds, truth = read(part(case, "seeds")), read(part(case, "truth"))
    seeded = np.flatnonzero(seeds.any(axis=(0, 1)))
    first = int(seeded[len(seeded) // 2])
    distance = np.abs(np.arange(seeds.shape[2]) - first)
    affine = nib.Nifti1Image.from_filename(part(case, "seeds")).affine
    with tempfile.TemporaryDirectory() as folder:
        start = Path(folder, "start.nii")
        nib.Nifti1Image(seeds * (distance == 0), affine).to_filename(start)
        steps = ["--along=z", f"--from={first}"]
        labels, seconds = track(part(case, "image"), start, [*steps, *options])
    scored = (distance > 0) & (distance <= reach)
    given = seeds[..., first, None]
    copied, tracked = (
        mean_dice(found[..., scored], truth[..., scored], given)
        for found in (np.broadcast_to(given, seeds.shape), labels)
    )
    return copied, tracked, seconds / (len(distance) - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--reach", type=int, default=15, help="in slices on each side")
    arguments, options = parser.parse_known_args()

    print_row("Case", ["Copied", "Tracked", "Engine s a step"])
    print_row("---", ["---"] * 3)
    for case in arguments.cases:
        if any(case.glob("start.nii*")):
            row = through_time(case, options)
        else:
            row = through_slices(case, arguments.reach, options)
        print_row(case.name, [f"{figure:.3f}" for figure in row])


if __name__ == "__main__":
    main()
