"""The server's promises when things die, and its settings."""

import os
import signal
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest
from api import Job, get_job, is_segmenting, list_jobs
from harness import (
    BIN,
    ENDLESS,
    QUICK,
    CuttingProxy,
    eventually,
    finish,
    processes_of,
    read,
    start,
    tomoseg,
    write,
)


def detach(example, *options):
    return tomoseg("seeded", *example.inputs, *options, "--detach").stdout.strip()


def await_segmenting(server, job_id, lost_workers=0):
    def segmenting():
        job = get_job(server, job_id)
        return is_segmenting(job) and job.lost_workers == lost_workers

    eventually(segmenting)


def test_a_killed_worker_is_retried_and_then_the_job_fails_with_the_cause(example, server):
    job = detach(example, *ENDLESS)
    for lost in range(3):
        await_segmenting(server, job, lost)
        os.kill(server.workers("cpu")[0], signal.SIGKILL)
    assert "lost 3 workers" in (error := tomoseg("jobs", "watch", job, code=1).stderr)
    assert "SIGKILL" in error
    tomoseg("seeded", *example.inputs, *QUICK, "-o", "l.nii")
    assert server.metrics()["tomoseg_job_retries_total"] == 2


def test_a_job_that_waits_while_all_workers_die_gives_the_undisturbed_labels(example, server):
    tomoseg("seeded", *example.inputs, *QUICK, "-o", "expected.nii")
    (worker,) = server.workers("cpu")
    os.kill(worker, signal.SIGSTOP)
    job = detach(example, *QUICK)
    eventually(lambda: get_job(server, job).stage == Job.STAGE_SEGMENT)
    for pid in [worker, *server.workers("files")]:
        os.kill(pid, signal.SIGKILL)
    tomoseg("jobs", "fetch", job, "-o", "l.nii")
    assert np.array_equal(read("l.nii"), read("expected.nii"))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_acknowledged_jobs_and_waiting_clients_outlive_the_server(example, server, how):
    tomoseg("seeded", *example.inputs, *QUICK, "-o", "expected.nii")
    blocker = detach(example, *ENDLESS)
    await_segmenting(server, blocker)
    waiting = start("seeded", *example.inputs, *QUICK, "-o", "waited.nii")
    queued = [detach(example, *QUICK) for _ in range(10)]
    eventually(lambda: len(list_jobs(server)) == 13)

    server.stop(how)
    eventually(lambda: not processes_of(server.data))
    server.start()
    await_segmenting(server, blocker)
    tomoseg("jobs", "cancel", blocker)

    finish(waiting)
    assert np.array_equal(read("waited.nii"), read("expected.nii"))
    for job in queued:
        assert tomoseg("jobs", "watch", job).stdout == "succeeded\n"


def test_cancelling_frees_the_worker_for_the_highest_priority(example, server):
    blocker = detach(example, *ENDLESS)
    await_segmenting(server, blocker)
    low, high = detach(example, *ENDLESS), detach(example, *ENDLESS, "--priority", 5)
    eventually(lambda: get_job(server, high).stage == Job.STAGE_SEGMENT)
    tomoseg("jobs", "cancel", blocker)
    await_segmenting(server, high)
    assert get_job(server, low).state == Job.STATE_QUEUED


def test_transfers_resume_across_cut_connections(server):
    array = np.random.default_rng(0).integers(0, 255, (256, 256, 200), np.uint8)
    size = Path(write("i.nii", array)).stat().st_size
    proxy = CuttingProxy(server, limit=4_000_000)
    tomoseg("convert", "i.nii", "o.nii", "--server", proxy.address)
    proxy.close()
    assert np.array_equal(read("o.nii"), array)
    assert proxy.connections > 6
    tomoseg("convert", "i.nii", "again.nii")
    assert server.metrics()["tomoseg_uploaded_bytes_total"] == size


def test_metrics(example, server):
    tomoseg("seeded", *example.inputs, *QUICK, "-o", "l.nii")
    tomoseg("seeded", example.image, example.image, "-o", "l.nii", code=2)
    await_segmenting(server, detach(example, *ENDLESS))
    waiting = detach(example, *QUICK)
    expected = {
        'tomoseg_jobs_total{outcome="succeeded"}': 1,
        'tomoseg_jobs_total{outcome="refused"}': 1,
        'tomoseg_queue_depth{lane="cpu"}': 1,
        'tomoseg_running_jobs{lane="cpu"}': 1,
        'tomoseg_workers{lane="files"}': 2,
        'tomoseg_queue_wait_seconds_count{stage="segment"}': 2,
        'tomoseg_stage_seconds_count{stage="encode"}': 1,
        "tomoseg_uploaded_bytes_total": sum(path.stat().st_size for path in example.inputs),
        "tomoseg_downloaded_bytes_total": Path("l.nii").stat().st_size,
    }
    eventually(lambda: get_job(server, waiting).stage == Job.STAGE_SEGMENT)
    assert {name: server.metrics()[name] for name in expected} == expected


def test_the_default_address_is_a_socket_that_only_the_user_can_reach(tmp_path_factory):
    data = tmp_path_factory.mktemp("d")
    Path("server.toml").write_text(f'# Settings\ndata = "{data}"\nmax-memory = "2GiB"\n')
    with subprocess.Popen([BIN / "tomoseg-server", "--config", "server.toml"]) as process:
        try:
            tomoseg("jobs", "list", "--server", f"unix:{data}/run/socket")
            modes = [stat.S_IMODE(path.stat().st_mode) for path in data.rglob("*")]
        finally:
            process.terminate()
    assert process.returncode == 0
    assert modes and not any(mode & 0o077 for mode in modes)


def test_unsafe_or_mistaken_settings_are_refused(server):
    Path("typo.toml").write_text("max-queu = 3\n")
    for options, cause in [
        (["--listen", "0.0.0.0:0"], "--insecure"),
        (["--listen", "7400"], "HOST:PORT"),
        (["--config", "typo.toml"], "max-queu"),
        (["--config", "absent.toml"], "absent.toml"),
        ([f"--data={server.data}"], "another server"),
    ]:
        command = [BIN / "tomoseg-server", *options]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        assert result.returncode == 2 and cause in result.stderr
