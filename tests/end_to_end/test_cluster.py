"""API replicas, worker nodes and a gateway over PostgreSQL."""

import hashlib
import math
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import grpc
import pytest
from api import Job, blob_services, blobs, get_job, is_segmenting, job_services, jobs
from drawn_ct import series
from harness import BIN, eventually, processes_of
from nodes import Cluster, tiny_scan
from pacs_site import NEVER, PICTURE, REPORT, SEG, Site, uids
from peers import Archive, send
from postgres import PASSWORD, CommitCutter

QUICK = {"method": "METHOD_WALKS", "walks": 2, "steps": 30}
ENDLESS = {"method": "METHOD_WALKS", "walks": 10000, "steps": 100000}
WORKER = ("worker", "--file-workers=1")
SHORT_LEASE = "--lease-seconds=4"


@pytest.fixture
def cluster(postgres, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), postgres.new_store())
    yield cluster
    cluster.close()
    assert not [node for node in cluster.nodes if PASSWORD in node.log.read_text()]


def upload(api, data, start=0, end=None):
    blob = {"digest": hashlib.sha256(data).hexdigest(), "size": len(data)}
    request = blobs.UploadBlobRequest(blob=blob, offset=start, data=data[start:end])
    blob_services.BlobsStub(api.channel).UploadBlob(iter([request]))
    return blob["digest"]


def submit(api, seeded=QUICK, variant=0, size=16, **spec):
    files = tiny_scan(variant, size)
    inputs = [{"role": role, "digest": upload(api, data)} for role, data in files.items()]
    request = jobs.CreateJobRequest(spec={"seeded": seeded, "inputs": inputs, **spec})
    return job_services.JobsStub(api.channel).CreateJob(request).id


def outcome(api, job_id):
    stub = job_services.JobsStub(api.channel)
    return list(stub.WatchJob(jobs.WatchJobRequest(id=job_id), timeout=120))[-1]


def labels(api, job_id, lost_workers=0):
    job = outcome(api, job_id)
    assert (job.state, job.lost_workers) == (Job.STATE_SUCCEEDED, lost_workers), job
    request = blobs.DownloadBlobRequest(digest=job.outputs[0].blob.digest)
    chunks = blob_services.BlobsStub(api.channel).DownloadBlob(request)
    return b"".join(chunk.data for chunk in chunks)


def await_segmenting(api, job_id, lost_workers=0):
    eventually(
        lambda: is_segmenting(job := get_job(api, job_id)) and job.lost_workers >= lost_workers
    )
    assert get_job(api, job_id).lost_workers == lost_workers


def cancel(api, job_id):
    job_services.JobsStub(api.channel).CancelJob(jobs.CancelJobRequest(id=job_id))


def test_any_replica_answers_for_an_upload_and_a_job(cluster, server):
    first, second = cluster.add("api"), cluster.add("api")
    image = tiny_scan()["image"]
    digest = upload(first, image, end=1000)
    status = blob_services.BlobsStub(second.channel).GetBlob(blobs.GetBlobRequest(digest=digest))
    assert status.stored_bytes == 1000
    upload(second, image, start=1000)
    job = submit(first)
    assert second.metrics()['tomoseg_queue_depth{lane="files"}'] == 1
    first.stop(signal.SIGKILL)

    worker = cluster.add(*WORKER)
    assert labels(second, job) == labels(server, submit(server))
    shown = [Path(f"/proc/{pid}/cmdline").read_text() for pid in worker.workers()]
    assert shown and PASSWORD not in "".join(shown)


def test_a_job_waits_for_a_pool_that_is_away_and_is_refused_if_it_fits_none(cluster):
    api = cluster.add("api")
    large = cluster.add(*WORKER, "--pool=large")
    large.stop()
    cluster.add(*WORKER, "--pool=small", "--max-memory=1kB")
    job = submit(api)
    eventually(
        lambda: (
            "is queued again" in cluster.nodes[-1].log.read_text()
            or get_job(api, job).stage == Job.STAGE_SEGMENT
        )
    )
    assert get_job(api, job).state == Job.STATE_QUEUED
    large.start()
    assert labels(api, job)

    large.stop()
    job = submit(api)
    environment = {**os.environ, "TOMOSEG_DATABASE": cluster.url}
    subprocess.run([BIN / "tomoseg-server", "--forget-pool=large"], env=environment, check=True)
    for refused in (job, submit(api)):
        assert "the server allows 1e-06 GB" in outcome(api, refused).error.message


def test_a_stopping_node_hands_its_job_back_and_a_dead_one_loses_it(cluster):
    api = cluster.add("api", SHORT_LEASE)
    worker = cluster.add(*WORKER, "--drain-seconds=1")
    job = submit(api, ENDLESS)
    await_segmenting(api, job)
    cluster.add("api")
    assert worker.stop() == 0
    waiting = get_job(api, job)
    assert (waiting.state, waiting.stage) == (Job.STATE_QUEUED, Job.STAGE_SEGMENT)

    shutil.rmtree(cluster.data / "scratch" / job)
    worker = cluster.add(*WORKER, SHORT_LEASE)
    await_segmenting(api, job)
    worker.stop(signal.SIGKILL)
    eventually(lambda: get_job(api, job).lost_workers == 1)
    assert get_job(api, job).state == Job.STATE_QUEUED


def test_a_draining_node_finishes_its_stage_and_is_not_ready(cluster, postgres):
    api = cluster.add("api")
    worker = cluster.add(*WORKER, SHORT_LEASE, "--drain-seconds=600")
    job, waiting = submit(api, ENDLESS), submit(api)
    await_segmenting(api, job)
    worker.process.terminate()
    eventually(lambda: not worker.passes("readyz") and not worker.workers("files"))
    assert worker.passes("livez") and is_segmenting(get_job(api, job))
    live = "SELECT count(*) FROM workers WHERE live_until > extract(epoch FROM now())"
    eventually(lambda: postgres.sql(cluster.url, live) == "0")
    last_report = "SELECT max(seen_at) FROM workers"
    before = postgres.sql(cluster.url, last_report)
    eventually(lambda: postgres.sql(cluster.url, last_report) != before)
    assert worker.metrics()["tomoseg_database_up"] == 1
    cancel(api, job)
    assert worker.process.wait(timeout=60) == 0
    assert get_job(api, waiting).state == Job.STATE_QUEUED


def test_a_stalled_node_that_wakes_up_leaves_its_successor_alone(cluster):
    api = cluster.add("api", SHORT_LEASE)
    stalled = cluster.add(*WORKER, SHORT_LEASE)
    job = submit(api, ENDLESS)
    await_segmenting(api, job)
    stalled.pause()
    cluster.add(*WORKER)
    await_segmenting(api, job, lost_workers=1)
    files = set((cluster.data / "scratch").rglob("*"))
    stalled.resume()
    assert labels(api, submit(api))  # Only the woken node is free to segment it.
    assert files <= set((cluster.data / "scratch").rglob("*"))
    await_segmenting(api, job, lost_workers=1)


def test_no_job_is_charged_while_the_database_is_away(cluster, postgres):
    api = cluster.add("api", SHORT_LEASE)
    worker = cluster.add(*WORKER, SHORT_LEASE)
    job, waiting = submit(api, ENDLESS), submit(api)
    await_segmenting(api, job)

    postgres.kill()
    try:
        with pytest.raises(grpc.RpcError) as failure:
            get_job(api, job)
        eventually(lambda: not api.passes("readyz") and not worker.passes("readyz"))
        assert api.passes("livez") and api.metrics()["tomoseg_database_up"] == 0
        assert math.isnan(api.metrics()['tomoseg_running_jobs{lane="cpu"}'])
    finally:
        postgres.start()
    assert failure.value.code() == grpc.StatusCode.UNAVAILABLE
    eventually(lambda: api.passes("readyz"))
    postgres.pause()
    time.sleep(5)  # The lease runs out.
    postgres.resume()

    before = get_job(api, job).progress
    eventually(lambda: get_job(api, job).progress > before)
    await_segmenting(api, job)
    cancel(api, job)
    assert labels(api, waiting)


def test_commits_of_unknown_outcome_change_no_result(cluster, postgres, server):
    api = cluster.add("api")
    cutter = CommitCutter(postgres)
    cluster.add(*WORKER, url=f"{cluster.url} host={cutter.folder}")
    for variant, job in enumerate([submit(api, variant=variant) for variant in range(6)]):
        assert labels(api, job) == labels(server, submit(server, variant=variant))
        assert len(get_job(api, job).outputs) == 1
    cutter.close()


def test_after_a_fault_the_worker_is_replaced_and_readiness_tells_the_truth(cluster):
    api, worker = cluster.add("api"), cluster.add(*WORKER)
    scratch = cluster.data / "scratch"
    scratch.rmdir()
    scratch.touch()  # No worker can work now, nor start.
    job = submit(api)
    eventually(lambda: not worker.passes("livez"))
    assert not worker.passes("readyz")
    scratch.unlink()
    eventually(lambda: worker.passes("readyz"))
    assert labels(api, job, lost_workers=1)


def test_a_short_job_runs_beside_a_long_batch_on_the_only_worker(server):
    batch = submit(server, ENDLESS, batch=True)
    await_segmenting(server, batch)
    queued = submit(server, batch=True)
    assert labels(server, submit(server))
    await_segmenting(server, batch)
    assert get_job(server, queued).state == Job.STATE_QUEUED
    eventually(lambda: len(server.workers("cpu")) == 1)


def test_a_silent_worker_is_replaced(start_server):
    server = start_server(SHORT_LEASE)
    job = submit(server, ENDLESS)
    await_segmenting(server, job)
    os.kill(server.workers("cpu")[0], signal.SIGSTOP)
    await_segmenting(server, job, lost_workers=1)
    eventually(lambda: server.metrics()["tomoseg_worker_restarts_total"] == 1)


def test_a_gateway_node_fetches_for_the_others(cluster, reserve):
    site = Site(None, reserve(), reserve())
    site.configure(peer='fetch = "get"')
    config = f"--config={Path('server.toml').resolve()}"
    site.server = cluster.add("api,worker", config)
    archive = Archive(site.pacs_port, site.port)
    archive.holdings = ct = series()
    archive.start()
    try:
        study = {"study_uid": ct[0].StudyInstanceUID, "keep_results": True}
        job = site.fetch(ct[0].SeriesInstanceUID, "inspect", **study)
        cluster.add("gateway", config)
        assert site.finish(job).report.series[0].frames == len(ct)
        assert send(site.port, ct[:2]) == {0}
    finally:
        archive.stop()


def test_a_pushed_series_outlives_its_gateway_and_its_results_go_back(cluster, reserve):
    site = Site(None, reserve(), reserve())
    config = f"--config={Path('server.toml').resolve()}"
    site.configure(quiet=NEVER)
    gateway = cluster.add("gateway", config)
    ct = series()
    assert send(site.port, ct) == {0}
    gateway.stop(signal.SIGKILL)
    eventually(lambda: not processes_of(cluster.data))

    site.configure()
    site.server = cluster.add("api", config)
    archive = Archive(site.pacs_port, site.port)
    archive.start()
    try:
        cluster.add(*WORKER)
        gateway.start()
        job = site.await_delivery(len(ct))
    finally:
        archive.stop()
    assert uids(archive.received) == [each.sop_instance_uid for each in job.report.dicom_objects]
    assert [each.SOPClassUID for each in archive.received] == [SEG, REPORT, PICTURE]


def test_mistaken_settings_are_refused_without_showing_the_password(postgres):
    def run(*options, url=""):
        environment = {**os.environ, "TOMOSEG_DATABASE": url}
        command = [BIN / "tomoseg-server", *options]
        result = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=60, check=False
        )
        assert "sesame" not in result.stderr
        return result.returncode, result.stderr

    url = postgres.new_store()
    for (code, error), cause in [
        (run("--database", url), "PGPASSWORD"),
        (run("--migrate", url="postgresql://tomoseg:open@sesame@/postgres"), "percent-encoded"),
        (run("--role=worker"), "--database"),
        (run("--role=api", url=url), "--listen"),
        (run("--role=gateway", url=url), "peers"),
    ]:
        assert code == 2 and cause in error
    assert run("--migrate", url=url) == (0, "")
    assert postgres.sql(url, "SELECT count(*) FROM jobs") == "0"
