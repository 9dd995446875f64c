"""Times and scores `tomoseg seeded`, with Biomedisa beside it where that has been run.

A case is a folder with image, seeds and truth as NIfTI, seeded in whole slices along the third
axis. Options that this script does not know go to tomoseg, such as --walks=10 or --device=cuda.
It needs GNU time.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path
from statistics import mean

from cases import part, read, score
from running import print_figures, print_header, run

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
    dice = score(case, read(results / f"{case.name}.nii.gz"))
    return {"Peer Dice": dice, "Peer s": seconds, "Speed-up": seconds / our_seconds}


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
        print_figures(case.name, row, COLUMNS)
        scores.append(row["Dice"])
    print(f"\nMean Dice {mean(scores):.3f}")


if __name__ == "__main__":
    main()
