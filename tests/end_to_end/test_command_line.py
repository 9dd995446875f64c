import contextlib
import json
import os
import pty
import re
import signal
import stat
from pathlib import Path

import numpy as np
import pytest
import SimpleITK
from api import Job, is_segmenting, list_jobs
from harness import (
    ENDLESS,
    QUICK,
    dice,
    eventually,
    finish,
    processes_of,
    read,
    refusal,
    start,
    tomoseg,
)
from PIL import Image


def statuses():
    return [line.split()[2] for line in tomoseg("jobs", "list").stdout.splitlines()[1:]]


def test_example_with_every_output(example, private_store):
    outputs = ["--preview", "p.png", "--report", "r.json", "--uncertainty", "u.nrrd"]
    assert tomoseg("seeded", *example.inputs, "-o", "l.nii.gz", *outputs).stdout == ""
    assert processes_of(private_store) == []
    assert stat.S_IMODE(private_store.stat().st_mode) == 0o700

    labels, truth, seeds = read("l.nii.gz"), read(example.truth), read(example.seeds)
    assert min(dice(labels == label, truth == label) for label in (1, 2, 3)) > 0.9
    seeded = seeds.any(axis=(0, 1))
    assert np.array_equal(labels[..., seeded], seeds[..., seeded])

    report = json.loads(Path("r.json").read_text())
    assert report["job"] in tomoseg("jobs", "list").stdout
    assert report["device"] in ("cpu", "cuda") and report["engine_seconds"] > 0
    assert report["parameters"]["seeded_slices"] == [f"z:{z}" for z in np.flatnonzero(seeded)]
    assert {facts["label"]: facts["volume_mm3"] for facts in report["labels"]} == {
        label: np.count_nonzero(labels == label) * 0.5**3 for label in (1, 2, 3)
    }

    uncertainty = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage("u.nrrd")).T
    assert uncertainty[labels != truth].mean() > 3 * uncertainty[labels == truth].mean()

    # The ball is red, and shows in each of the three views.
    red, green, blue = np.asarray(Image.open("p.png"), int).transpose(2, 0, 1)
    is_red = (red > green + 60) & (red > blue + 60)
    assert all(view.any() for view in np.array_split(is_red, 3, axis=1))


def test_commands_share_a_private_store_at_once(example, private_store):
    commands = [start("seeded", *example.inputs, *QUICK, "-o", f"{n}.nii") for n in range(6)]
    for command in commands:
        finish(command)
    assert len({Path(f"{n}.nii").read_bytes() for n in range(6)}) == 1
    assert statuses() == ["succeeded"] * 6
    assert processes_of(private_store) == []


def test_a_killed_command_leaves_nothing_running(example, private_store):
    command = start("seeded", *example.inputs, *ENDLESS, "-o", "l.nii")
    eventually(lambda: statuses() == ["segmenting"])
    command.kill()
    command.communicate()
    eventually(lambda: not processes_of(private_store))
    assert statuses() == ["cancelled"]


def test_a_killed_private_server_is_started_again(example, private_store):
    command = start("seeded", *example.inputs, "--walks", 60, "-o", "l.nii")
    eventually(lambda: statuses() == ["segmenting"] or command.poll() is not None)
    for server in processes_of(private_store, "--private"):
        os.kill(server, signal.SIGKILL)
    finish(command)
    assert statuses() == ["succeeded"]


def test_a_long_path_to_the_store_works(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / ("long name " * 20)))
    assert statuses() == []


def test_progress_shows_on_a_terminal_and_ctrl_c_cancels(example, server, tmp_path):
    terminal, stderr = pty.openpty()
    command = start("seeded", *example.inputs, *ENDLESS, "-o", "l.nii", stderr=stderr)
    os.close(stderr)
    shown = b""
    while not re.search(rb"segmenting +\[[# ]+\] +\d+% +\d+:\d\d left", shown):
        shown += os.read(terminal, 1000)
    command.send_signal(signal.SIGINT)
    with contextlib.suppress(OSError):
        while data := os.read(terminal, 1000):
            shown += data
    finish(command, code=1)
    assert b"the job was cancelled" in shown
    assert list_jobs(server)[0].state == Job.STATE_CANCELLED
    assert list(tmp_path.iterdir()) == []


def test_detach_then_fetch_in_another_format(example, server):
    printed = tomoseg("seeded", *example.inputs, *QUICK, "--detach").stdout
    assert re.fullmatch(r"[0-9a-f]{32}\n", printed)
    job = printed.strip()
    tomoseg("jobs", "fetch", job, "-o", "l.mha", "--preview", "p.png", "--report", "r.json")
    tomoseg("seeded", *example.inputs, *QUICK, "-o", "l.nii")
    assert np.array_equal(
        SimpleITK.GetArrayFromImage(SimpleITK.ReadImage("l.mha")).T, read("l.nii")
    )
    assert json.loads(Path("r.json").read_text())["job"] == job
    assert tomoseg("jobs", "watch", job).stdout == "succeeded\n"
    tomoseg("jobs", "delete", job)
    assert "no such job" in refusal("jobs", "fetch", job, "-o", "again.nii")


def test_interrupting_a_watch_leaves_the_job_running(example, server):
    job = tomoseg("seeded", *example.inputs, *ENDLESS, "--detach").stdout.strip()
    watch = start("jobs", "watch", job)
    eventually(lambda: is_segmenting(list_jobs(server)[0]))
    watch.send_signal(signal.SIGINT)
    watch.communicate()
    assert statuses() == ["segmenting"]
    assert tomoseg("jobs", "cancel", job).stdout == "cancelled\n"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "-o"),
        (["-o", "l.txt"], "l.txt: the ending"),
        (["-o", "absent/l.nii"], "folder does not exist"),
        (["-o", "l.nii", "--uncertainty", "./l.nii"], "two outputs"),
        (["-o", "l.nii", "--walks", "0"], "--walks"),
        (["-o", "l.nii", "--steps", "999999"], "limits"),
        (["-o", "l.nii", "--axes", "w"], "not x, y, z or t"),
        (["-o", "l.nii", "--method", "magic"], "--method"),
        (["--detach"], "--server"),
    ],
)
def test_bad_usage_is_refused(example, tmp_path, options, cause):
    assert cause in refusal("seeded", *example.inputs, *options)
    assert list(tmp_path.iterdir()) == []


def test_no_command_overwrites_what_the_user_did_not_name_as_an_output(example):
    Path("seeds.nii.gz").write_text("mine")
    assert "would be lost" in refusal("seeded", example.image, "seeds.nii.gz", "-o", "seeds.nii.gz")
    assert "not the example's" in refusal("example", ".")
    assert Path("seeds.nii.gz").read_text() == "mine"


def test_an_absent_server_is_a_failure_and_no_refusal(tmp_path):
    result = tomoseg("jobs", "list", "--server", f"unix:{tmp_path}/absent", code=1)
    assert "cannot reach the server" in result.stderr
