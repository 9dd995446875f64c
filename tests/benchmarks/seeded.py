"""Times and scores `tomoseg seeded`, with Biomedisa beside it where that has been run.

A case is a folder with image, seeds and truth as NIfTI, seeded in whole slices along the third
axis. Options that this script does not know go to tomoseg, such as --walks=10 or --device=cuda.
It needs GNU time.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import nibabel as nib
import numpy as np
from numpy.typing import NDArray

TOMOSEG = Path(__file__).resolve().parents[2] / "build/bin/tomoseg"
COLUMNS = {
    "Dice": ".3f",
    "Estimate": ".3f",
    "Command s": ".2f",
    "Engine s": ".2f",
    "Steps/s": ".2g",
    "Peak MB": ".0f",
    "Peer Dice": ".3f",
    "Peer s": ".1f",
    "Speed-up": ".0f",
}


def part(case: Path, name: str) -> Path:
    return next(case.glob(f"{name}.nii*"))


def read(path: Path) -> NDArray[np.uint16]:
    return np.asarray(nib.Nifti1Image.from_filename(path).dataobj, np.uint16)


def score(case: Path, result: Path, seeds_path: Path | None = None) -> float:
    """The mean Dice of the seeded labels, on the slices that hold no seeds."""
    seeds = read(seeds_path or part(case, "seeds"))
    free = ~np.asarray(seeds.any(axis=(0, 1)))
    labels, truth = read(result), read(part(case, "truth"))
    found, true, both = counts = np.zeros((3, 65536))
    for z in np.flatnonzero(free):
        ours, theirs = labels[..., z].ravel("F"), truth[..., z].ravel("F")
        counts += [np.bincount(v, minlength=65536) for v in (ours, theirs, ours[ours == theirs])]
    scored = [label for label in np.unique(seeds[..., ~free]) if label > 0 and true[label] > 0]
    return float(np.mean(2 * both[scored] / (found[scored] + true[scored])))


class Run(NamedTuple):
    labels: Path
    report: dict[str, Any]
    seconds: float
    peak_mb: float
    """Of the largest process, if the server is private."""


def run(folder: Path, *arguments: str | Path) -> Run:
    """Runs tomoseg with its store and its outputs in `folder`, over those of an earlier run."""
    labels, report, peak = (folder / name for name in ("labels.nii.gz", "report.json", "peak"))
    command = [TOMOSEG, *arguments, "-o", labels, "--report", report]
    start = time.perf_counter()
    result = subprocess.run(
        ["time", "--format=%M", "--output", peak, *command],
        env=os.environ | {"XDG_DATA_HOME": str(folder)},
        capture_output=True,
        text=True,
        check=False,
    )
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        raise SystemExit(result.stderr)
    return Run(labels, json.loads(report.read_text()), seconds, int(peak.read_text()) * 1024 / 1e6)


def run_tomoseg(case: Path, options: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:  # Empty, so that the upload is timed too.
        done = run(Path(folder), "seeded", part(case, "image"), part(case, "seeds"), *options)
        used, engine_seconds = done.report["parameters"], done.report["engine_seconds"]
        row = {
            "Dice": score(case, done.labels),
            "Command s": done.seconds,
            "Engine s": engine_seconds,
            "Peak MB": done.peak_mb,
        }
    if used["method"] == "walks":
        row["Steps/s"] = used["seeds"] * used["walks"] * used["steps"] / engine_seconds
    if "estimated_dice" in done.report:
        row["Estimate"] = done.report["estimated_dice"]
    return row


def peer_figures(case: Path, results: Path, our_seconds: float) -> dict[str, float]:
    times = results / f"{case.name}.json"
    if not times.exists():
        return {}
    # The time that it would take with every core busy throughout, which favours the peer.
    seconds = json.loads(times.read_text())["cpu_seconds"] / len(os.sched_getaffinity(0))
    dice = score(case, results / f"{case.name}.nii.gz")
    return {"Peer Dice": dice, "Peer s": seconds, "Speed-up": seconds / our_seconds}


def print_header(first: str, columns: list[str]) -> None:
    print_row(first, columns)
    print_row("---", ["---"] * len(columns))


def print_row(name: str, cells: list[str]) -> None:
    print("| " + " | ".join([name, *cells]) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--peer", type=Path, help="the folder that biomedisa_peer.py wrote")
    arguments, options = parser.parse_known_args()

    print_header("Case", list(COLUMNS))
    scores = []
    for case in arguments.cases:
        row = run_tomoseg(case, options)
        if arguments.peer:
            row |= peer_figures(case, arguments.peer, row["Command s"])
        print_row(
            case.name, [f"{row[c]:{form}}" if c in row else "" for c, form in COLUMNS.items()]
        )
        scores.append(row["Dice"])
    print(f"\nMean Dice {mean(scores):.3f}")


if __name__ == "__main__":
    main()
