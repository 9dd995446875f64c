"""Times `tomoseg seeded` and then `tomoseg correct` with one more slice, as whole commands.

A case is as for seeded.py. The slice is the truth's, in the middle of the widest gap. Options that
this script does not know go to the first command, such as --method=walks.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import nibabel as nib
import numpy as np
from seeded import TOMOSEG, part, print_row

STAGES = ("decode", "segment", "encode")


def add_a_slice(case: Path, edited: Path) -> None:
    file = nib.Nifti1Image.from_filename(part(case, "seeds"))
    seeds = np.asarray(file.dataobj)
    seeded = np.flatnonzero(seeds.any(axis=(0, 1)))
    widest = np.diff(seeded).argmax()
    middle = (seeded[widest] + seeded[widest + 1]) // 2
    seeds[..., middle] = nib.Nifti1Image.from_filename(part(case, "truth")).dataobj[..., middle]
    nib.Nifti1Image(seeds, file.affine, file.header).to_filename(edited)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(folder: Path, *arguments: str | Path) -> tuple[str, float]:
    """Prints the command's row, and returns its job and its seconds."""
    report_path = folder / "report.json"
    start, cpu_start = time.perf_counter(), cpu_seconds()
    subprocess.run(
        [TOMOSEG, *arguments, "-o", folder / "labels.nii.gz", "--report", report_path],
        env=os.environ | {"XDG_DATA_HOME": str(folder)},
        check=True,
    )
    seconds = time.perf_counter() - start
    report = json.loads(report_path.read_text())
    times = [seconds, cpu_seconds() - cpu_start, report["engine_seconds"]]
    times += [report["stage_seconds"][stage] for stage in STAGES]
    print_row(str(arguments[0]), [f"{value:.2f}" for value in times])
    return report["job"], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path)
    parser.add_argument("--device", default="auto")
    arguments, options = parser.parse_known_args()
    case, device = arguments.case, f"--device={arguments.device}"

    columns = ["Seconds", "CPU seconds", "Engine", *map(str.title, STAGES)]
    print_row("Command", columns)
    print_row("---", ["---"] * len(columns))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        edited = folder / "seeds.nii.gz"
        add_a_slice(case, edited)
        inputs = part(case, "image"), part(case, "seeds")
        job, first = run(folder, "seeded", *inputs, device, *options)
        _, second = run(folder, "correct", job, edited, device)
    print(f"\nThe correction took {second / first:.2f} of the first run's time")


if __name__ == "__main__":
    main()
