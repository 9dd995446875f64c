import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from harness import DATA, dice, needs_data, read, refusal, tomoseg, write

pytestmark = pytest.mark.usefixtures("server")

# From indices to LPS, and the same in NIfTI's RAS.
ORIGIN = np.array([-30, 100, 500])
AFFINE = np.array([[-1, 0, 0, 30], [0, -1, 0, -100], [0, 0, 1, 500], [0, 0, 0, 1]])


def body(bones=()):
    """A CT of soft tissue in air with a ball of bone at each height, and a label for each."""
    x, y, z = np.indices((64, 64, 100))
    truth = np.zeros(x.shape, np.uint8)
    for label, height in enumerate(bones, start=1):
        truth[(x - 32) ** 2 + (y - 32) ** 2 + (z - height) ** 2 < 15**2] = label
    hu = np.where(np.hypot(x - 32, y - 32) < 30, np.where(truth > 0, 600, 30), -1000)
    noise = np.random.default_rng(0).normal(0, 15, hu.shape)
    return write("ct.nii", (hu + noise).astype(np.int16), AFFINE), truth


def box(height, **more):
    return {
        "centre_mm": (ORIGIN + np.array([32, 32, height])).tolist(),
        "size_mm": [40] * 3,
        **more,
    }


def segment(ct, *options):
    tomoseg("vertebrae", ct, "-o", "l.nii", "--report", "r.json", *options)
    return read("l.nii"), json.loads(Path("r.json").read_text())


def test_carving_in_given_boxes():
    ct, truth = body(bones=[30, 70])
    tilt = {"x_axis": [1, 1, 0], "y_axis": [-1, 1, 0], "z_axis": [0, 0, 1]}
    Path("b.json").write_text(json.dumps([box(30), box(70, **tilt)]), encoding="utf-8-sig")
    labels, report = segment(ct, "--method", "carving", "--boxes", "b.json")
    assert dice(labels == 101, truth == 2) > 0.9 and dice(labels == 102, truth == 1) > 0.9
    assert report["vertebrae"][0]["centroid_mm"] == pytest.approx(box(70)["centre_mm"], abs=1)

    Path("b.json").write_text(json.dumps({"boxes": [box(30, level="l2"), box(70)]}))
    labels, report = segment(ct, "--boxes", "b.json")
    assert [(v["label"], v["name"]) for v in report["vertebrae"]] == [
        (101, "vertebra 101"),
        (21, "L2"),
    ]
    assert dice(labels == 21, truth == 1) > 0.9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[{", "line 1"),
        ("[]", "list of boxes"),
        ('[{"min": [0, 0, 0]}]', "centre_mm"),
        (json.dumps([box(30, size_mm=[1, 2])]), "three numbers"),
        (json.dumps([box(3000)]), "outside"),
        (json.dumps([box(30, level="S1")]), "C1-C7"),
    ],
)
def test_bad_boxes_are_refused(text, cause):
    Path("b.json").write_text(text)
    line = refusal("vertebrae", body()[0], "--boxes", "b.json", "-o", "l.nii")
    assert line.startswith("tomoseg: b.json: ") and cause in line


def test_a_ct_with_no_spine_gives_an_empty_result_that_says_so():
    labels, report = segment(body()[0], "--preview", "p.png")
    assert not labels.any() and report["vertebrae"] == []
    assert "No vertebra" in " ".join(report["notes"])


def test_what_is_not_ct_and_levels_that_cannot_be_are_refused():
    mr = write("mr.nii", read(body()[0]) + 1100, AFFINE)
    assert "not a CT" in refusal("vertebrae", mr, "-o", "l.nii")
    levels = ["--top-level", "L3", "--bottom-level", "T4"]
    assert "lies below" in refusal("vertebrae", "ct.nii", "-o", "l.nii", *levels)


@needs_data
@pytest.mark.parametrize(("method", "least_dice"), [("auto", 0.85), ("carving", 0.6)])
def test_a_real_spine_is_named_from_an_anchor(method, least_dice):
    case = DATA / "spine/verse005"
    labels, report = segment(case / "image.nii.gz", "--bottom-level", "L5", "--method", method)
    truth, affine = read(case / "truth.nii.gz"), nib.load(case / "truth.nii.gz").affine
    assert np.mean([dice(labels == level, truth == level) for level in range(20, 25)]) > least_dice
    for vertebra in report["vertebrae"]:
        voxels = np.argwhere(labels == vertebra["label"])
        ras = nib.affines.apply_affine(affine, voxels.mean(axis=0))
        assert vertebra["centroid_mm"] == pytest.approx(ras * [-1, -1, 1], abs=0.01)
        assert vertebra["volume_mm3"] == pytest.approx(len(voxels) * abs(np.linalg.det(affine)))
