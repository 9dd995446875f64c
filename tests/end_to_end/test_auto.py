"""The default seeded method, and what it says about its own result."""

import numpy as np
from harness import read, write
from phantoms import ball, image_of, run, slices_of, two_balls

TRUTH = two_balls()
SLICES = [11, 14, 17, 26, 29]


def dice(labels, label, truth=TRUTH):
    found, true = labels == label, truth == label
    return 2 * (found & true).sum() / (found.sum() + true.sum())


def seeded(image, seeds, *options):
    return run("seeded", write("i.nii", image), write("s.nii", seeds), "--axes", "z", *options)


def test_the_report_has_estimates_that_hold_and_a_slice_in_the_doubtful_gap():
    noisy = TRUTH * 20 + np.random.default_rng(1).normal(0, 15, TRUTH.shape).astype(np.float32)
    labels, report = seeded(noisy, slices_of(TRUTH, *SLICES), "--uncertainty", "u.nii")
    assert report["parameters"]["method"] == "auto"
    for facts in report["labels"]:
        assert dice(labels, facts["label"]) > 0.9
        assert abs(facts["estimated_dice"] - dice(labels, facts["label"])) < 0.06
    assert 17 < report["suggested_slices"][0]["index"] < 26
    assert "estimated Dice" in report["stderr"] and "worth labelling next" in report["stderr"]
    uncertainty = read("u.nii")
    assert uncertainty[labels != TRUTH].mean() > 5 * uncertainty[labels == TRUTH].mean()


def test_shape_is_trusted_where_the_image_shows_nothing():
    tube = np.repeat(ball((48, 32, 1), (20, 15, 0), 9), 40, axis=2).astype(np.uint8)
    labels, _ = seeded(image_of(np.zeros_like(tube)), slices_of(tube, 0, 13, 26, 39))
    assert dice(labels, 1, tube) > 0.95


def test_a_correction_changes_only_the_gap_that_was_split():
    first, report = seeded(image_of(TRUTH), slices_of(TRUTH, *SLICES))
    seeds = slices_of(TRUTH, *SLICES, 21)
    seeds[22:26, 2:8, 21] = 7
    labels, report = run("correct", report["job"], write("more.nii", seeds))
    assert np.array_equal(labels[:, :, 21], seeds[:, :, 21])
    kept = np.r_[:18, 26:40]
    assert np.array_equal(labels[:, :, kept], first[:, :, kept])
    assert 0 < report["correction"]["recomputed_share"] < 0.6
    assert report["estimated_dice"] > 0 and dice(labels, 1) > 0.95
