"""Tracking through time and slice by slice; streaming and resuming 4D results."""

import gzip
import json
import os
import re
import signal
from collections import defaultdict
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from api import Job, blob_services, blobs, job_services, jobs
from harness import dice, eventually, processes_of, read, refusal, tomoseg, write
from phantoms import ball, image_of, moving_balls, run, slices_of, two_balls
from PIL import Image

TRUTH = moving_balls(8)
PLACED = np.array([[0.5, 0, 0, 10], [0, 0.5, 0, -20], [0, 0, 0.5, 30], [0, 0, 0, 1]])


def worst_dice(labels, truth):
    steps = range(truth.shape[-1])
    return min(dice(labels[..., t] == v, truth[..., t] == v) for t in steps for v in (1, 2))


def decode(data):
    return np.asanyarray(nib.Nifti1Image.from_bytes(gzip.decompress(data)).dataobj)


def inputs(truth=TRUTH, start=3):
    return [write("i.nii", image_of(truth)), write("start.nii", truth[..., start]), "--from", start]


def test_labels_follow_the_motion_both_ways(server):
    labels, report = run("track", *inputs(), "--time-points", "new/folder", "--preview", "p.png")
    assert np.array_equal(labels[..., 3], TRUTH[..., 3]) and labels.dtype == np.uint8
    assert worst_dice(labels, TRUTH) > 0.95 > worst_dice(TRUTH[..., [3] * 8], TRUTH)
    for t in range(8):
        assert np.array_equal(read(f"new/folder/t{t:04}.nii.gz"), labels[..., t])
    assert [facts["voxels"] for facts in report["labels"]] == [(labels == v).sum() for v in (1, 2)]
    assert report["parameters"]["tracking"]["radius_mm"] > 0 and Image.open("p.png").width > 0


def test_a_mended_step_is_carried_on_and_what_lies_before_it_stays(server):
    mended, _ = run("track", *inputs(start=0))
    mended = mended.astype(np.uint16)
    mended[..., 4][mended[..., 4] == 2] = 300
    again = ["track", "i.nii", write("mended.nii", mended), "--from", 4]

    labels, report = run(*again, "--direction", "forward")
    assert np.array_equal(labels[..., :5], mended[..., :5]) and not report["warnings"]
    assert dice(labels[..., 5:] == 300, TRUTH[..., 5:] == 2) > 0.95
    labels, _ = run(*again, "--to", 3)
    assert [t for t in range(8) if (labels[..., t] == 300).any()] == [3, 4]
    assert np.array_equal(labels[..., 5:], mended[..., 5:])
    labels, report = run(*again)
    assert not (labels == 2).any() and "say --direction" in report["stderr"]


def test_carrying_on_from_a_saved_time_point_leaves_the_earlier_files(server):
    first, _ = run("track", *inputs(start=0), "--time-points", "saved")
    start = "saved/t0005.nii.gz"
    labels, _ = run("track", "i.nii", start, "--from=5", "--to=7", "--time-points", "saved")
    assert not labels[..., :5].any()
    assert np.array_equal(read("saved/t0004.nii.gz"), first[..., 4])


@pytest.mark.parametrize("axis", range(3))
def test_slice_by_slice_from_a_volume_or_from_one_slice(server, axis):
    tube = np.stack([ball((30, 26), (10 + z / 2, 13), 6) for z in range(16)], axis=axis)
    tube = tube.astype(np.uint8)
    command = ["track", write("i.nii", image_of(tube), PLACED)]
    options = ["--along", "xyz"[axis], "--from", 6]
    start = np.zeros_like(tube)
    start.swapaxes(0, axis)[6] = tube.swapaxes(0, axis)[6]
    labels, _ = run(*command, write("volume.nii", start, PLACED), *options)
    assert dice(labels > 0, tube > 0) > 0.93
    assert np.array_equal(labels.take(6, axis), tube.take(6, axis))

    in_place = PLACED.copy()
    in_place[axis, 3] += 6 * 0.5
    for one_slice in (
        write("bare.nii", tube.take(6, axis)),
        write("copied.nii", tube.take([6], axis), PLACED),
        write("placed.nii", tube.take([6], axis), in_place),
    ):
        assert np.array_equal(run(*command, one_slice, *options)[0], labels)
    assert ":6" in refusal(*command, "placed.nii", *options[:-1], 7, "-o", "l.nii")

    labels.swapaxes(0, axis)[:6] *= 5
    write("edited.nii", labels, PLACED)
    again, _ = run(*command, "edited.nii", *options, "--direction=forward", "--smooth")
    assert np.array_equal(again.take(range(7), axis), labels.take(range(7), axis))


def test_seeded_segments_the_seeded_time_points_and_tracks_from_the_nearest(server):
    seeds = np.zeros_like(TRUTH)
    seeds[..., 1] = slices_of(TRUTH[..., 1], 13, 17, 20, 23, 27)
    seeds[..., 6] = 3 * slices_of(TRUTH[..., 6], 13, 17, 20, 23, 27)
    image = write("i.nii", image_of(TRUTH))
    labels, report = run("seeded", image, write("s.nii", seeds), "--uncertainty", "u.nii")
    assert worst_dice(labels[..., :4], TRUTH[..., :4]) > 0.9
    assert worst_dice(labels[..., 4:] / 3, TRUTH[..., 4:]) > 0.9
    assert "z:13@6" in report["parameters"]["seeded_slices"]
    uncertainty = read("u.nii")
    assert (uncertainty[..., 2] == 1).all() and not uncertainty[:, :, 13, 6].any()

    write("one.nii", image_of(TRUTH)[..., 1])
    alone, _ = run("seeded", "one.nii", write("s1.nii", seeds[..., 1]))
    assert np.array_equal(labels[..., 1], alone)


def test_seeded_takes_a_wholly_labelled_frame_of_a_2d_film_as_drawn(server):
    film = TRUTH[:, :, 20:21]
    labels, _ = run("seeded", *inputs(film))
    assert np.array_equal(labels[..., 3], film[..., 3]) and worst_dice(labels, film) > 0.9


def test_run_streams_each_time_point_while_the_job_is_running(server):
    image, start, *_ = inputs(moving_balls(40))
    requests = [
        jobs.RunRequest(spec={"track": {"start": 3}}),
        jobs.RunRequest(chunk={"role": "image", "data": Path(image).read_bytes()}),
        jobs.RunRequest(chunk={"role": "start", "data": Path(start).read_bytes()}),
    ]
    files, stages = defaultdict(bytes), []
    for response in job_services.JobsStub(server.channel).Run(iter(requests)):
        if response.HasField("job"):
            stage = response.job.stage
        else:
            files[response.chunk.role, response.chunk.file_number] += response.chunk.data
            stages.append(stage)
    assert stages[0] == Job.STAGE_SEGMENT and len(files) == 41
    parts = np.stack([decode(files["time_point", t]) for t in range(40)], axis=-1)
    assert np.array_equal(parts, decode(files["labels", 0]))


@pytest.mark.parametrize("victim", ["worker", "server"])
def test_a_killed_job_goes_on_from_its_finished_time_points(server, victim):
    truth = moving_balls(40)
    write("i.nii", image_of(truth))
    write("s.nii", slices_of(truth[..., 20], 13, 17, 23, 27))
    command = ["seeded", "i.nii", "s.nii", "--from", 20, "--smooth"]
    expected, undisturbed = run(*command)
    job = tomoseg(*command, "--detach").stdout.strip()
    (worker,) = server.workers("cpu")
    watch = job_services.JobsStub(server.channel).WatchJob(jobs.WatchJobRequest(id=job))
    parts = next(snapshot.parts for snapshot in watch if len(snapshot.parts) >= 3)
    if victim == "worker":
        os.kill(worker, signal.SIGKILL)
    else:
        server.stop(signal.SIGKILL)
        eventually(lambda: not processes_of(server.data))
        server.start()

    request = blobs.DownloadBlobRequest(digest=parts[0].labels.digest)
    data = b"".join(r.data for r in blob_services.BlobsStub(server.channel).DownloadBlob(request))
    assert np.array_equal(decode(data), expected[..., parts[0].time_point])
    labels, report = run("jobs", "fetch", job)
    assert np.array_equal(labels, expected) and report["labels"] == undisturbed["labels"]
    assert int(re.search(r"resumed after (\d+)", report["stderr"])[1]) >= len(parts)


def test_memory_does_not_grow_with_the_time_points(start_server):
    frame = ball((96, 96, 48), (40, 40, 20), 7).astype(np.uint8)
    write("start.nii", frame)

    def peaks(times):
        server = start_server("--file-workers", "1", "--max-memory", "200MB")
        image = np.repeat(image_of(frame).astype(np.float64)[..., None], times, axis=3)
        options = ["--from", 0, "-o", "l.nii.gz", "--preview", "p.png", "--report", "r.json"]
        tomoseg("track", write("i.nii", image), "start.nii", *options)
        assert json.loads(Path("r.json").read_text())["labels"][0]["voxels"] > 1000 * times
        # Not the server, whose buffers for an upload vary by tens of megabytes.
        workers = server.workers("files") + server.workers("cpu")
        status = [Path(f"/proc/{pid}/status").read_text() for pid in workers]
        return sum(int(re.search(r"VmHWM:\s*(\d+)", text)[1]) for text in status) / 1000

    # The 36 further time points are 127 MB of image and 32 MB of labels.
    assert peaks(40) - peaks(4) < 20


@pytest.mark.parametrize(
    ("image", "start", "options", "cause"),
    [
        (TRUTH, TRUTH[..., 0], [], "--from is required"),
        (TRUTH, TRUTH[..., 0], ["--from=8"], "--from 8 is past the image's end, at time point 7"),
        (TRUTH, TRUTH[..., 0], ["--from=1", "--to=9"], "--to 9 is past"),
        (TRUTH, TRUTH[..., 0], ["--from=3", "--to=1", "--direction=forward"], "other side"),
        (TRUTH, TRUTH[..., 0], ["--from=0", "--along=z"], "i.nii: it is 4D"),
        (TRUTH, TRUTH[..., :5], ["--from=0"], "s.nii: the labels have 5 time points"),
        (TRUTH, TRUTH[..., 0] * 0, ["--from=0"], "s.nii: the labels are empty"),
        (TRUTH, TRUTH * (np.arange(8) == 2), ["--from=0"], "the nearest that does is time point 2"),
        (TRUTH, TRUTH[..., 0], ["--from=0", "--k=2"], "k must be from 0 to 1"),
        (two_balls(), two_balls(), ["--from=0"], "i.nii: it has no time axis"),
        (
            two_balls(),
            two_balls(),
            ["--from=20", "--along=z", "--roi=:,:,:15"],
            "no label to start",
        ),
    ],
)
def test_refusals(image, start, options, cause):
    files = write("i.nii", image), write("s.nii", start)
    assert cause in refusal("track", *files, *options, "-o", "l.nii")
    assert not Path("l.nii").exists()
