"""The jobs that interfaces.py times: each method on the cases that suit it."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import cases
import numpy as np
from cases import Labels, part
from generated import GENERATORS
from running import ROOT

SHARED = ROOT.parent / "shared"
METHODS = ("auto", "walks", "correct", "refine", "track", "vertebrae", "carving")
_SPINES = {"small": "verse006", "large": "verse012"}


@dataclass(frozen=True)
class Workload:
    method: str
    case: Path
    command: str
    labels: Path | None
    score: Callable[[Labels], float]
    options: dict[str, Any] = field(default_factory=dict)
    """As the Python client names them."""
    earlier: "Workload | None" = None
    """The job that it corrects, which is not timed."""

    @property
    def image(self) -> Path:
        return part(self.case, "image")


def standard_cases(size: str, folder: Path) -> Iterator[Path]:
    """Writes those that `folder` lacks."""
    for generate, sizes in GENERATORS.items():
        case = folder / f"{generate.__name__}_{size}"
        if not (case / "case.json").exists():
            generate(case, sizes[size])
        yield case
    if not SHARED.exists():
        print("Without ../shared there are no spines, beetle or mite.", file=sys.stderr)
        return
    yield SHARED / "data/spine" / _SPINES[size]
    for name in ("beetle", "mite") if size == "large" else ():
        if not (folder / name / "case.json").exists():
            subprocess.run(
                [sys.executable, SHARED / "tools/enlarge.py", name, folder / name], check=True
            )
        yield folder / name


def _seeded(case: Path, methods: list[str], folder: Path) -> Iterator[Workload]:
    seeds, score = part(case, "seeds"), partial(cases.score, case)
    auto = Workload("auto", case, "seeded", seeds, score, {"seeds_as": "slices"})
    yield auto
    yield replace(auto, method="walks", options=auto.options | {"method": "walks"})
    if "correct" in methods:
        more = cases.with_slices(case, [cases.middle_of_widest_gap(case)], folder / "more.nii.gz")
        yield Workload(
            "correct", case, "correct", more, partial(score, seeds_path=more), earlier=auto
        )
    if "refine" in methods:
        moved = np.roll(cases.read(part(case, "truth")), (1, 1, 1), (0, 1, 2))
        rough = cases.write_like(part(case, "truth"), moved, folder / "moved.nii.gz")
        yield Workload("refine", case, "refine", rough, score)


def workloads_of(case: Path, methods: list[str], folder: Path) -> list[Workload]:
    """Inputs that are made from the truth go into `folder`."""
    facts = cases.facts(case)
    if facts["kind"] == "motion":

        def score(labels: Labels) -> float:
            return cases.score_time_point(case, labels[..., facts["to"]])

        steps = {"start": facts["from"], "end": facts["to"]}
        found = [Workload("track", case, "track", part(case, "start"), score, steps)]
    elif facts["kind"] == "spine":
        auto = Workload("vertebrae", case, "vertebrae", None, partial(cases.score_spine, case))
        found = [auto, replace(auto, method="carving", options={"method": "carving"})]
    else:
        found = list(_seeded(case, methods, folder))
    return [workload for workload in found if workload.method in methods]
