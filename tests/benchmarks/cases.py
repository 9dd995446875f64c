"""Cases and their scores. A case is a folder with image, truth, and seeds or start, as NIfTI."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.uint8 | np.uint16]
HIGHEST_LEVEL = 25


def part(case: Path, name: str) -> Path:
    return next(case.glob(f"{name}.nii*"))


def facts(case: Path) -> dict[str, Any]:
    """From case.json. Seeds are whole slices along the array's "axis"."""
    path = case / "case.json"
    return {"kind": "seeded", "axis": 2} | (json.loads(path.read_text()) if path.exists() else {})


def as_labels(voxels: Any) -> Labels:
    array = np.asarray(voxels)
    return array if array.dtype == np.uint8 else array.astype(np.uint16, copy=False)


def read(path: Path) -> Labels:
    return as_labels(nib.Nifti1Image.from_filename(path).dataobj)


def write_like(model: Path, labels: Labels, path: Path) -> Path:
    nib.Nifti1Image(labels, None, nib.Nifti1Image.from_filename(model).header).to_filename(path)
    return path


def labelled_slices(labels: Labels, axis: int = 2) -> NDArray[np.intp]:
    return np.flatnonzero(np.moveaxis(labels, axis, 2).any(axis=(0, 1)))


def mean_dice(
    found: Labels, truth: Labels, given: Labels, slices: Iterable[int], axis: int = 2
) -> float:
    """Within `slices`, over the labels that are both given and true there."""
    is_scored = np.isin(np.arange(truth.shape[axis]), list(slices))
    counts = np.zeros((3, 65536))
    # Plane by plane as they lie in memory, whichever axis the slices are along.
    for z in np.flatnonzero(is_scored) if axis == 2 else range(truth.shape[2]):
        planes = [found[..., z], truth[..., z]]
        ours, theirs = (
            (p if axis == 2 else p.compress(is_scored, axis)).ravel("F") for p in planes
        )
        counts += [np.bincount(v, minlength=65536) for v in (ours, theirs, ours[ours == theirs])]
    in_found, in_truth, in_both = counts
    scored = [label for label in np.unique(given[given > 0]) if in_truth[label] > 0]
    return float(np.mean(2 * in_both[scored] / (in_found[scored] + in_truth[scored])))


def score(case: Path, labels: Labels, seeds_path: Path | None = None) -> float:
    """The mean Dice of the seeded labels, on the slices that hold no seeds."""
    seeds, axis = read(seeds_path or part(case, "seeds")), facts(case)["axis"]
    seeded = labelled_slices(seeds, axis)
    free = np.setdiff1d(np.arange(seeds.shape[axis]), seeded)
    seeds = np.moveaxis(seeds, axis, 0)[seeded]
    return mean_dice(labels, read(part(case, "truth")), seeds, free, axis)


def score_time_point(case: Path, labels: Labels) -> float:
    """Of labels at the time point "to", on the slices that the truth covers."""
    truth = read(part(case, "truth"))
    return mean_dice(labels, truth, read(part(case, "start")), labelled_slices(truth))


def score_spine(case: Path, labels: Labels) -> float:
    """Each scored level is matched to the label that covers most of it. A wrong name scores 0."""
    truth = read(part(case, "truth"))
    scores, taken = [], set()
    for level in facts(case)["scored"]:
        overlaps = np.bincount(labels[truth == level], minlength=2)
        match = int(overlaps[1:].argmax()) + 1
        is_right = match not in taken and (match == level or match > HIGHEST_LEVEL)
        sizes = np.count_nonzero(labels == match) + overlaps.sum()
        scores.append(2 * overlaps[match] / sizes if is_right else 0)
        taken.add(match)
    return float(np.mean(scores))


def middle_of_widest_gap(case: Path) -> int:
    seeded = labelled_slices(read(part(case, "seeds")), facts(case)["axis"])
    widest = np.diff(seeded).argmax()
    return int(seeded[widest] + seeded[widest + 1]) // 2


def with_slices(case: Path, slices: list[int], path: Path) -> Path:
    """Writes the seeds with more slices, from the truth."""
    seeds = read(part(case, "seeds"))
    axis = facts(case)["axis"]
    np.moveaxis(seeds, axis, 0)[slices] = np.moveaxis(read(part(case, "truth")), axis, 0)[slices]
    return write_like(part(case, "seeds"), seeds, path)
