"""Times and scores `tomoseg track`, through time and from slice to slice.

A case is a folder of NIfTI files. One with a 4D image has start and truth, and a case.json that
names their time points as "from" and "to"; it is scored on the slices that the truth covers. One
with a 3D image has seeds and truth, and is tracked both ways from the middle one of its seeded
slices. Options that this script does not know go to tomoseg, such as --device=cuda.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from cases import (
    Labels,
    facts,
    labelled_slices,
    mean_dice,
    part,
    read,
    score_time_point,
    write_like,
)
from running import print_header, print_row, run


def track(image: Path, start: Path, options: list[str]) -> tuple[Labels, float]:
    """The labels and the engine's seconds."""
    with tempfile.TemporaryDirectory() as folder:
        done = run(Path(folder), "track", image, start, *options)
        return done.labels, done.report["engine_seconds"]


def through_time(case: Path, options: list[str]) -> tuple[float, float, float]:
    """The Dice of copying and of tracking, and the seconds for each step."""
    first, last, start = facts(case)["from"], facts(case)["to"], part(case, "start")
    steps = [f"--from={first}", f"--to={last}"]
    labels, seconds = track(part(case, "image"), start, [*steps, *options])
    copied, tracked = (score_time_point(case, found) for found in (read(start), labels[..., last]))
    return copied, tracked, seconds / abs(last - first)


def through_slices(case: Path, reach: int, options: list[str]) -> tuple[float, float, float]:
    """The same, scored on the slices within `reach` of the start."""
    seeds, truth = read(part(case, "seeds")), read(part(case, "truth"))
    seeded = labelled_slices(seeds)
    first = int(seeded[len(seeded) // 2])
    distance = np.abs(np.arange(seeds.shape[2]) - first)
    with tempfile.TemporaryDirectory() as folder:
        start = write_like(part(case, "seeds"), seeds * (distance == 0), Path(folder, "start.nii"))
        steps = ["--along=z", f"--from={first}"]
        labels, seconds = track(part(case, "image"), start, [*steps, *options])
    scored = np.flatnonzero((distance > 0) & (distance <= reach))
    given = seeds[..., first, None]
    copied, tracked = (
        mean_dice(found, truth, given, scored)
        for found in (np.broadcast_to(given, seeds.shape), labels)
    )
    return copied, tracked, seconds / (len(distance) - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--reach", type=int, default=15, help="in slices on each side")
    arguments, options = parser.parse_known_args()

    print_header("Case", ["Copied", "Tracked", "Engine s a step"])
    for case in arguments.cases:
        if any(case.glob("start.nii*")):
            row = through_time(case, options)
        else:
            row = through_slices(case, arguments.reach, options)
        print_row(case.name, [f"{figure:.3f}" for figure in row])


if __name__ == "__main__":
    main()
