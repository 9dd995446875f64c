"""Times `tomoseg seeded` and then `tomoseg correct` with one more slice, as whole commands.

A case is as for seeded.py. The slice is the truth's, in the middle of the widest gap. Options that
this script does not know go to the first command, such as --method=walks.
"""

import argparse
import tempfile
from pathlib import Path

from cases import middle_of_widest_gap, part, score, with_slices
from running import Run, print_header, print_row, run

STAGES = ("decode", "segment", "encode")


def print_run(name: str, done: Run, dice: float) -> None:
    times = [done.seconds, done.report["engine_seconds"]]
    times += [done.report["stage_seconds"][stage] for stage in STAGES]
    print_row(name, [f"{dice:.3f}", *(f"{time:.2f}" for time in times), f"{done.peak_mb:.0f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path)
    parser.add_argument("--device", default="auto")
    arguments, options = parser.parse_known_args()
    case, device = arguments.case, f"--device={arguments.device}"

    print_header("Command", ["Dice", "Seconds", "Engine", *map(str.title, STAGES), "Peak MB"])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        edited = with_slices(case, [middle_of_widest_gap(case)], folder / "seeds.nii.gz")
        first = run(folder, "seeded", part(case, "image"), part(case, "seeds"), device, *options)
        print_run("seeded", first, score(case, first.labels))
        second = run(folder, "correct", first.report["job"], edited, device)
        print_run("correct", second, score(case, second.labels, edited))
    print(f"\nThe correction took {second.seconds / first.seconds:.2f} of the first run's time")


if __name__ == "__main__":
    main()
