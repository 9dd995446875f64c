"""Running the command, reading what it cost, and printing tables. It needs GNU time."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

from cases import Labels, read

ROOT = Path(__file__).resolve().parents[2]
TOMOSEG = Path(os.environ.get("TOMOSEG_BIN", ROOT / "build/bin"), "tomoseg")


class Run(NamedTuple):
    output: Path
    report: dict[str, Any]
    seconds: float
    peak_mb: float
    """Of the largest process, if the server is private; else of the command."""

    @property
    def labels(self) -> Labels:
        return read(self.output)


def run(folder: Path, *arguments: str | Path, output: str = "labels.nii.gz") -> Run:
    """Runs tomoseg with its store and its outputs in `folder`, over those of an earlier run."""
    labels, report, peak = (folder / name for name in (output, "report.json", "peak"))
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


def print_header(first: str, columns: list[str]) -> None:
    print_row(first, columns)
    print_row("---", ["---"] * len(columns))


def print_row(name: str, cells: list[str]) -> None:
    print("| " + " | ".join([name, *cells]) + " |", flush=True)


def print_figures(name: str, figures: dict[str, float], forms: dict[str, str]) -> None:
    """A cell for each column of `forms`, empty if it has no figure."""
    print_row(name, [f"{figures[c]:{form}}" if c in figures else "" for c, form in forms.items()])
