"""Measures what labelling one more slice gains, through `tomoseg correct`.

The slice comes from the truth: the one that tomoseg suggests, and the middle of the widest gap.
Both are scored without either slice, so that the gains compare. Cases and further options are
those of seeded.py.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import mean

from cases import middle_of_widest_gap, part, score, with_slices
from running import print_header, print_row, run

COLUMNS = ["Dice", "Gain: suggested", "Gain: widest gap"]


def measure(case: Path, folder: Path, options: list[str]) -> list[float]:
    first = run(folder, "seeded", part(case, "image"), part(case, "seeds"), *options)
    middle = middle_of_widest_gap(case)
    suggested = first.report.get("suggested_slices") or [{"index": middle}]
    choices = [suggested[0].get("index", 0), middle]
    unscored = with_slices(case, choices, folder / "both.nii.gz")
    before = score(case, first.labels, unscored)

    where = [option for option in options if option.startswith(("--server", "--device"))]
    gains = []
    for index in choices:
        seeds = with_slices(case, [index], folder / "more.nii.gz")
        corrected = run(folder, "correct", first.report["job"], seeds, *where)
        gains.append(score(case, corrected.labels, unscored) - before)
    return [before, *gains]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+")
    arguments, options = parser.parse_known_args()

    print_header("Case", COLUMNS)
    rows = []
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(case, Path(folder), options))
        print_row(case.name, [f"{figure:.4f}" for figure in rows[-1]])
    print_row("Mean", [f"{mean(column):.4f}" for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
