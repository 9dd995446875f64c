"""Images with several channels, sent as raw files."""

import json
from pathlib import Path

import numpy as np
import pytest
from harness import dice, read, refusal, tomoseg, write
from phantoms import ball, moving_balls, run, slices_of, two_balls

pytestmark = pytest.mark.usefixtures("server")

TRUTH = two_balls()
WALKS = ["--method", "walks", "--walks", "3", "--steps", "150"]


def stained(labels, colours, noise=8):
    """Each label has its own colour, with noise."""
    image = np.array(colours, float)[labels]
    image += np.random.default_rng(0).normal(0, noise, image.shape)
    return image.clip(0, 255).astype(np.uint8)


def raw(image):
    """The arguments that read `image`, whose last axis is its channels."""
    np.moveaxis(image.T, 0, -1).tofile("image.raw")
    shape = ",".join(map(str, image.shape[:-1]))
    return ["--shape", shape, "--voxel-type", "uint8", "--raw-channels", image.shape[-1]]


def two_stains(labels):
    """The first channel shows nothing, and each of the others one ball."""
    return stained(labels, [(100, 40, 40), (100, 140, 40), (100, 40, 140)])


def scores(labels, truth=TRUTH):
    return [dice(labels == label, truth == label) for label in (1, 2)]


@pytest.fixture
def seeds():
    return write("seeds.nii", slices_of(TRUTH, 5, 15, 25, 35))


@pytest.mark.parametrize("method", [[], WALKS, [*WALKS, "--roi", "1:47,1:31,2:38"]])
def test_every_channel_counts_unless_one_is_chosen(seeds, method):
    job = ["seeded", "image.raw", seeds, *raw(two_stains(TRUTH)), *method]
    labels, report = run(*job)
    assert min(scores(labels)) > 0.97
    assert report["image"]["channels"] == 3
    assert ("summed with the weights" in report["stderr"]) == (not method)
    if method:
        one, two = scores(run(*job, "--channel", "1")[0])
        assert one > 0.97 and two < 0.9


def test_refining_and_tracking_see_every_channel():
    options = raw(two_stains(TRUTH))
    rough = write("rough.nii", two_balls(2))
    assert min(scores(run("refine", "image.raw", rough, *options)[0])) > 0.97
    start = write("start.nii", slices_of(TRUTH, 20))
    tracked, _ = run("track", "image.raw", start, "--from", 20, "--along", "z", *options)
    assert min(scores(tracked)) > 0.95

    truth = moving_balls(3)
    options = raw(two_stains(truth))
    tracked, _ = run("track", "image.raw", write("s.nii", truth[..., 1]), "--from", 1, *options)
    assert min(scores(tracked, truth)) > 0.97
    seeds = write("s.nii", slices_of(truth[..., 2], 5, 15, 25, 35))
    assert min(scores(run("seeded", "image.raw", seeds, "--from", 2, *options)[0], truth)) > 0.96


def test_equal_and_constant_channels_give_the_result_of_one(seeds):
    grey = stained(TRUTH, [(40,), (110,), (180,)])
    expected, _ = run("seeded", "image.raw", seeds, *raw(grey), *WALKS)
    for channels in ([grey, grey, grey], [0 * grey, grey, grey, 0 * grey + 255]):
        labels, _ = run("seeded", "image.raw", seeds, *raw(np.concatenate(channels, -1)), *WALKS)
        assert np.array_equal(labels, expected)


def test_a_correction_of_the_walks_is_a_fresh_run(seeds):
    options = raw(two_stains(TRUTH))
    _, first = run("seeded", "image.raw", seeds, *options, *WALKS)
    more = write("more.nii", slices_of(TRUTH, 5, 15, 20, 25, 35))
    corrected, report = run("correct", first["job"], more)
    assert report["correction"]["recomputed_share"] < 0.5
    assert np.array_equal(corrected, run("seeded", "image.raw", more, *options, *WALKS)[0])


def test_a_correction_sees_the_channel_of_a_new_label(seeds):
    one = write("one.nii", slices_of(TRUTH * (TRUTH == 1), 5, 15, 25, 35))
    _, first = run("seeded", "image.raw", one, *raw(two_stains(TRUTH)))
    assert min(scores(run("correct", first["job"], seeds)[0])) > 0.97


def test_labels_that_no_sum_tells_apart_are_left_to_the_walks():
    """Eight colours lie in a ring around the background's, so any sum merges some."""
    truth = np.zeros((48, 48, 12), np.uint8)
    for label, (x, y) in enumerate(np.argwhere(np.arange(9).reshape(3, 3) != 4), 1):
        truth[ball(truth.shape, (8 + 16 * x, 8 + 16 * y, 6), 6)] = label
    turns = np.arange(8) * np.pi / 4
    colours = [(128, 128), *(128 + 50 * np.stack([np.cos(turns), np.sin(turns)], -1))]
    job = ["seeded", "image.raw", write("s.nii", slices_of(truth, 3, 8))]
    job += [*raw(stained(truth, colours)), "--seeds-as", "slices"]
    line = refusal(*job, "-o", "l.nii")
    assert "image.raw: no one sum" in line and "--method walks" in line
    labels, _ = run(*job, "--method", "walks")
    assert min(dice(labels == label, truth == label) for label in range(1, 9)) > 0.85


def test_what_takes_one_channel_asks_for_it():
    image = two_stains(TRUTH)
    options = raw(image)
    assert "3 channels" in tomoseg("inspect", "image.raw", *options, "--report", "r.json").stdout
    assert json.loads(Path("r.json").read_text())["image"]["channels"] == 3
    assert "--channel" in refusal("convert", "image.raw", "one.nii", *options)
    assert "no channel 3" in refusal("convert", "image.raw", "one.nii", *options, "--channel", 3)
    tomoseg("convert", "image.raw", "one.nii", *options, "--channel", 2)
    assert np.array_equal(read("one.nii"), image[..., 2])
