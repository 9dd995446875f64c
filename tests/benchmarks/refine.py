"""Scores `tomoseg refine` on the result of the walks, and on the truth itself.

The cases are those of seeded.py. Options that this script does not know go to the active shapes,
such as --alpha=2.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

from seeded import TOMOSEG, part, print_row, score

COLUMNS = ["Walks", "Then `refine`", "With `--refine`", "The truth, refined"]


def score_case(case: Path, options: list[str]) -> list[float]:
    image, seeds, truth = (part(case, name) for name in ("image", "seeds", "truth"))
    with tempfile.TemporaryDirectory() as folder:
        walks, refined = Path(folder, "walks.nii"), Path(folder, "refined.nii")

        def run(result: Path, *command: str | Path) -> float:
            done = subprocess.run(
                [TOMOSEG, *command, "-o", result], capture_output=True, text=True, check=False
            )
            if done.returncode != 0:
                raise SystemExit(done.stderr)
            return score(case, result)

        return [
            run(walks, "seeded", image, seeds, "--method=walks"),
            run(refined, "refine", image, walks, *options),
            run(refined, "seeded", image, seeds, "--method=walks", "--refine", *options),
            run(refined, "refine", image, truth, *options),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+")
    arguments, options = parser.parse_known_args()

    print_row("Case", COLUMNS)
    print_row("---", ["---"] * len(COLUMNS))
    rows = []
    for case in arguments.cases:
        rows.append(score_case(case, options))
        print_row(case.name, [f"{dice:.3f}" for dice in rows[-1]])
    print_row("Mean", [f"{mean(column):.3f}" for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
