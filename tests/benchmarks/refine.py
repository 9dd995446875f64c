"""Scores `tomoseg refine` on the result of the walks, and on the truth itself.

The cases are those of seeded.py. Options that this script does not know go to the active shapes,
such as --alpha=2.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import mean

from cases import part, score
from running import print_header, print_row, run

COLUMNS = ["Walks", "Then `refine`", "With `--refine`", "The truth, refined"]


def score_case(case: Path, options: list[str]) -> list[float]:
    image, seeds, truth = (part(case, name) for name in ("image", "seeds", "truth"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        walks = run(folder, "seeded", image, seeds, "--method=walks", output="walks.nii")
        commands: list[list[str | Path]] = [
            ["refine", image, walks.output],
            ["seeded", image, seeds, "--method=walks", "--refine"],
            ["refine", image, truth],
        ]
        refined = [score(case, run(folder, *command, *options).labels) for command in commands]
        return [score(case, walks.labels), *refined]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+")
    arguments, options = parser.parse_known_args()

    print_header("Case", COLUMNS)
    rows = []
    for case in arguments.cases:
        rows.append(score_case(case, options))
        print_row(case.name, [f"{dice:.3f}" for dice in rows[-1]])
    print_row("Mean", [f"{mean(column):.3f}" for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
