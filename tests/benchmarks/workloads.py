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
from generated import PHANTOMS
from running import ROOT

SHARED = ROOT.parent / "shared"
METHODS = ("auto", "walks", "correct", "refine", "track", "vertebrae", "carving")
SIZES = {
    "small": ["fibres_small", "layers_small", "beating_small", "verse006"],
    "middle": ["fibres_middle", "layers_middle", "beating_middle", "verse012"],
    "large": ["fibres_large", "layers_large", "beating_large", "beetle", "mite"],
}
BEYOND = [name for name in PHANTOMS if not any(name in names for names in SIZES.values())]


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
    scored: tuple[Any, ...] = (...,)
    """The index of what `score` takes of the result, which may be too large to hold whole."""

    @property
    def image(self) -> Path:
        return part(self.case, "image")


def case_named(name: str, folder: Path) -> Path | None:
    """A standard case, which is written if `folder` lacks it, or else the folder of that name."""
    case = folder / name
    if name in PHANTOMS:
        if not (case / "case.json").exists():
            PHANTOMS[name]().write(case)
        return case
    if not any(name in names for names in SIZES.values()):
        return Path(name)
    if not SHARED.exists():
        print(f"Without ../shared there is no {name}.", file=sys.stderr)
        return None
    if name.startswith("verse"):
        return SHARED / "data/spine" / name
    if not (case / "case.json").exists():
        subprocess.run([sys.executable, SHARED / "tools/enlarge.py", name, case], check=True)
    return case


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
        start, score = part(case, "start"), partial(cases.score_time_point, case)
        steps = {"start": facts["from"], "end": facts["to"]}
        found = [Workload("track", case, "track", start, score, steps, scored=(..., facts["to"]))]
    elif facts["kind"] == "spine":
        auto = Workload("vertebrae", case, "vertebrae", None, partial(cases.score_spine, case))
        found = [auto, replace(auto, method="carving", options={"method": "carving"})]
    else:
        found = list(_seeded(case, methods, folder))
    return [workload for workload in found if workload.method in methods]
