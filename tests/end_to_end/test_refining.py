"""`tomoseg refine`, and the options on labels that it shares with `seeded` and `track`."""

import numpy as np
import pytest
from harness import dice, read, refusal, write
from phantoms import ball, image_of, moving_balls, run, slices_of, two_balls

pytestmark = pytest.mark.usefixtures("server")

TRUTH = two_balls()
SEEDS = slices_of(TRUTH, 12, 16, 20, 24, 28)
ROUGH = two_balls(shift=2)


def mean_dice(labels, truth=TRUTH):
    return np.mean([dice(labels == v, truth == v) for v in (1, 2)])


@pytest.fixture(autouse=True)
def image(private_store):
    write("i.nii", image_of(TRUTH))


def test_borders_move_to_the_image_whatever_grid_the_labels_are_on():
    labels, report = run("refine", "i.nii", write("l.nii", ROUGH), "--k", "0.3")
    assert mean_dice(labels) > 0.97 > 0.9 > mean_dice(ROUGH)
    assert report["parameters"]["refining"]["k"] == 0.3

    cropped_and_flipped = np.array([[-1, 0, 0, 45], [0, 1, 0, 0], [0, 0, 1, 5], [0, 0, 0, 1]])
    write("other.nii", ROUGH[45::-1, :, 5:].astype(np.float32), cropped_and_flipped)
    placed, report = run("refine", "i.nii", "other.nii", "--k", "0.3")
    assert np.array_equal(placed, labels) and "physical position" in report["stderr"]


def test_each_time_point_is_refined_by_itself():
    image = image_of(moving_balls(3))
    rough = np.stack([ROUGH, 0 * ROUGH, ROUGH], axis=-1)
    labels, _ = run("refine", write("4d.nii", image), write("l.nii", rough))
    alone, _ = run("refine", write("3d.nii", image[..., 2]), write("l3.nii", ROUGH))
    assert np.array_equal(labels[..., 2], alone) and not labels[..., 1].any()
    assert "`track`" in refusal("refine", "4d.nii", "l3.nii", "-o", "o.nii")


@pytest.mark.parametrize("times", [1, 3])
def test_refining_mends_short_walks_and_keeps_the_seeds(times):
    seeds = SEEDS.copy()
    seeds[22:25, 10:20, 20] = 1  # Against the image.
    write("i.nii", image_of(np.repeat(TRUTH[..., None], times, axis=3)))
    write("s.nii", np.repeat(seeds[..., None], times, axis=3))
    command = ["seeded", "i.nii", "s.nii", "--method=walks", "--walks=1", "--steps=6"]
    plain, refined = (
        run(*command, *option)[0].reshape(*TRUTH.shape, -1)[..., -1]
        for option in ([], ["--refine"])
    )
    assert mean_dice(refined) > mean_dice(plain) + 0.02
    assert np.array_equal(refined[:, :, 12:29:4], seeds[:, :, 12:29:4])


def commands():
    write("4d.nii", image_of(moving_balls(3)))
    write("t.nii", TRUTH)
    return [
        ["seeded", "i.nii", write("s.nii", SEEDS)],
        ["refine", "i.nii", "t.nii"],
        ["track", "4d.nii", "t.nii", "--from=0"],
        ["track", "i.nii", "t.nii", "--from=20", "--along=z"],
    ]


def test_only_ignore_and_a_region_narrow_every_command():
    for command in commands():
        only, report = run(*command, "--only", "2")
        assert set(np.unique(only)) == {0, 2}
        assert report["parameters"]["label_options"]["only"] == [2]
        assert np.array_equal(run(*command, "--ignore", "1")[0], only)

        labels, _ = run(*command, "--roi", ":24,:,14:27")
        assert labels.shape[:3] == TRUTH.shape
        inside = labels.reshape(*TRUTH.shape, -1)[:24, :, 14:27]
        assert np.count_nonzero(inside) == np.count_nonzero(labels)
        assert dice(inside[..., 0] == 1, TRUTH[:24, :, 14:27] == 1) > 0.9


def test_uncertainty_is_whole_outside_a_region():
    run("seeded", "i.nii", write("s.nii", SEEDS), "--roi=:24", "--uncertainty", "u.nii")
    assert (read("u.nii")[24:] == 1).all() and not read("u.nii")[:24, :, 20].any()


def test_islands_and_holes_that_the_image_shows_go_only_on_request():
    island, hole = ball(TRUTH.shape, (24, 5, 5), 3), ball(TRUTH.shape, (13, 15, 20), 3.5)
    given = (TRUTH + island - hole).astype(np.uint8)
    command = ["refine", write("i.nii", image_of(given)), write("l.nii", given)]
    for options in ([], ["--remove-islands"], ["--fill-holes"], ["--remove-islands=0.01"]):
        labels, _ = run(*command, *options)
        assert labels[island].any() == (options != ["--remove-islands"])
        assert labels[hole].all() == (options == ["--fill-holes"])


def test_smoothing_shortens_a_ragged_border():
    def border(labels):
        return sum(np.count_nonzero(np.diff(labels, axis=axis)) for axis in range(3))

    command = ["seeded", "i.nii", write("s.nii", SEEDS), "--method=walks", "--walks=1", "--steps=9"]
    assert border(run(*command, "--smooth")[0]) < 0.9 * border(run(*command)[0])


@pytest.mark.parametrize("times", [1, 3])
def test_estimates_and_suggestions_reach_the_report_in_the_whole_images_terms(times):
    write("i.nii", image_of(np.repeat(TRUTH[..., None], times, axis=3)))
    options = ["--from", times - 1, "--roi=:,:,10:32", "--preview", "p.png"]
    _, report = run("seeded", "i.nii", write("s.nii", SEEDS), *options)
    estimates = [facts["estimated_dice"] for facts in report["labels"]]
    assert len(estimates) == 2 and report["estimated_dice"] == pytest.approx(np.mean(estimates))
    assert f"estimated Dice: {report['estimated_dice']:.2f}" in report["stderr"]
    best = report["suggested_slices"][0]
    assert best["axis"] == "z" and best["index"] in range(10, 32)
    assert not SEEDS[:, :, best["index"]].any() and best.get("time_point", 0) == times - 1
    assert f"worth labelling next: z:{best['index']}" in report["stderr"]


def test_a_label_that_one_seeded_slice_lacks_is_warned_of():
    seeds = SEEDS.copy()
    seeds[24:, :, 20] = 0
    _, report = run("seeded", "i.nii", write("s.nii", seeds), "--preview", "p.png")
    (warning,) = report["warnings"]
    assert "label 2" in warning and "z:20" in warning and f"warning: {warning}" in report["stderr"]


@pytest.mark.parametrize(
    ("command", "labels", "options", "cause"),
    [
        ("refine", TRUTH * 0, [], "l.nii: the labels are empty"),
        ("refine", TRUTH * 0.5, [], "l.nii: the labels hold the value 0.5"),
        ("refine", np.pad(TRUTH, (15, 0)), [], "l.nii: labels lie outside the image"),
        ("refine", TRUTH, ["--roi=:2"], "no label to refine"),
        ("refine", TRUTH, ["--alpha=nan"], "alpha must be"),
        ("seeded", SEEDS, ["--only=7"], "label 7"),
        ("seeded", SEEDS, ["--ignore=70000"], "from 1 to 65,535"),
        ("seeded", SEEDS, ["--roi=0:49"], "outside the image"),
        ("seeded", SEEDS, ["--roi=0:9,,3:4"], "X0:X1,Y0:Y1,Z0:Z1"),
        ("seeded", SEEDS, ["--fill-holes=2"], "holes"),
        ("seeded", SEEDS, ["--k=0.5"], "add --refine"),
    ],
)
def test_refusals(command, labels, options, cause):
    assert cause in refusal(command, "i.nii", write("l.nii", labels), *options, "-o", "o.nii")
