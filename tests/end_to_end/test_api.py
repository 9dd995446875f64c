"""The API through clients that share no code with ours: grpcio and grpcurl."""

import base64
import hashlib
import json
import random
import shutil
import subprocess
from pathlib import Path

import grpc
import pytest
from api import Job, blob_services, blobs, get_job, is_segmenting, job_services, jobs, list_jobs
from grpc_health.v1 import health_pb2, health_pb2_grpc
from harness import QUICK, eventually, tomoseg

CONTENT = random.Random(0).randbytes(3_000_000)
DIGEST = hashlib.sha256(CONTENT).hexdigest()


def code_of(call):
    with pytest.raises(grpc.RpcError) as failure:
        call()
    return failure.value.code()


def upload(server, data, offset=0, digest=DIGEST):
    request = blobs.UploadBlobRequest(
        blob={"digest": digest, "size": len(CONTENT)}, offset=offset, data=data
    )
    return blob_services.BlobsStub(server.channel).UploadBlob(iter([request]))


def run(server, spec, **files):
    requests = [jobs.RunRequest(spec=spec)]
    for role, data in files.items():
        for at in range(0, len(data), 100_000):
            requests.append(jobs.RunRequest(chunk={"role": role, "data": data[at : at + 100_000]}))
    return job_services.JobsStub(server.channel).Run(iter(requests))


def files_of(example):
    return {"image": example.image.read_bytes(), "seeds": example.seeds.read_bytes()}


def expected_labels(example):
    tomoseg("seeded", *example.inputs, *QUICK, "-o", "l.nii.gz")
    return Path("l.nii.gz").read_bytes()


def test_uploads_and_downloads_resume(server):
    assert upload(server, CONTENT[:1000]) == blobs.BlobStatus(stored_bytes=1000)
    server.stop()
    server.start()
    stub = blob_services.BlobsStub(server.channel)
    assert stub.GetBlob(blobs.GetBlobRequest(digest=DIGEST)).stored_bytes == 1000
    assert code_of(lambda: upload(server, CONTENT[5:], offset=5)) == grpc.StatusCode.ABORTED
    assert upload(server, CONTENT[1000:], offset=1000).complete
    assert upload(server, b"").complete

    chunks = list(stub.DownloadBlob(blobs.DownloadBlobRequest(digest=DIGEST, offset=7)))
    assert b"".join(chunk.data for chunk in chunks) == CONTENT[7:]
    assert max(len(chunk.data) for chunk in chunks) == 1 << 20


def test_wrong_bytes_and_digests_are_refused(server):
    invalid = grpc.StatusCode.INVALID_ARGUMENT
    assert code_of(lambda: upload(server, CONTENT[::-1])) == invalid
    assert code_of(lambda: upload(server, CONTENT + b"more")) == invalid
    assert code_of(lambda: upload(server, CONTENT, digest="../tomoseg.db")) == invalid
    assert upload(server, CONTENT).complete


def test_run_does_a_whole_job_in_one_stream(example, server):
    responses = list(run(server, {"seeded": {"walks": 1, "steps": 30}}, **files_of(example)))
    assert [r.job for r in responses if r.HasField("job")][-1].state == Job.STATE_SUCCEEDED
    labels = b"".join(r.chunk.data for r in responses if r.chunk.role == "labels")
    assert labels == expected_labels(example)
    assert list((server.data / "uploads").iterdir()) == []
    eventually(lambda: not list((server.data / "scratch").iterdir()))


def test_a_dropped_stream_cancels_nothing(example, server):
    stream = run(server, {"seeded": {}}, **files_of(example))
    job_id = next(stream).job.id
    stream.cancel()
    eventually(lambda: get_job(server, job_id).state == Job.STATE_SUCCEEDED)


def test_bad_requests_get_the_fitting_status(example, server):
    files, codes = files_of(example), grpc.StatusCode
    huge = b"NRRD0004\ntype: uint8\ndimension: 3\nsizes: 9999 9999 9999\nencoding: raw\n\n"
    absent = [{"role": "image", "digest": DIGEST}]
    for spec, sent, code in [
        ({}, {}, codes.INVALID_ARGUMENT),
        ({"seeded": {}}, {"image": files["image"]}, codes.INVALID_ARGUMENT),
        ({"seeded": {"axes": [7]}}, files, codes.INVALID_ARGUMENT),
        ({"seeded": {}}, {**files, "seeds": b"junk"}, codes.INVALID_ARGUMENT),
        ({"seeded": {}}, {**files, "image": huge}, codes.RESOURCE_EXHAUSTED),
        ({"seeded": {}, "device": "DEVICE_CUDA"}, files, codes.FAILED_PRECONDITION),
        ({"convert": {}, "inputs": absent}, {}, codes.NOT_FOUND),
    ]:
        assert code_of(lambda spec=spec, sent=sent: list(run(server, spec, **sent))) == code, spec
    assert code_of(lambda: get_job(server, "' OR 1=1 --")) == codes.NOT_FOUND


def test_a_full_queue_refuses_until_there_is_room(example, start_server):
    server = start_server("--max-queue", "1")
    stub = job_services.JobsStub(server.channel)
    endless = run(server, {"seeded": {"walks": 10000, "steps": 100000}}, **files_of(example))
    job_id = next(r.job.id for r in endless if is_segmenting(r.job))
    request = jobs.CreateJobRequest(spec={"example": {}, "request_id": "once"})
    assert code_of(lambda: stub.CreateJob(request)) == grpc.StatusCode.RESOURCE_EXHAUSTED
    stub.DeleteJob(jobs.DeleteJobRequest(id=job_id))
    assert stub.CreateJob(request).id == stub.CreateJob(request).id
    assert len(list_jobs(server)) == 1


def test_health(server):
    check = health_pb2_grpc.HealthStub(server.channel).Check
    serving = health_pb2.HealthCheckResponse.SERVING
    eventually(lambda: check(health_pb2.HealthCheckRequest()).status == serving)


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_grpcurl_alone_runs_a_job(example, server):
    messages = [{"spec": {"seeded": {"walks": 1, "steps": 30}}}]
    for role, data in files_of(example).items():
        messages.append({"chunk": {"role": role, "data": base64.b64encode(data).decode()}})
    printed = subprocess.run(
        ["grpcurl", "-plaintext", "-d", "@", server.address, "tomoseg.v1.Jobs/Run"],
        input="\n".join(map(json.dumps, messages)),
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    responses = json.loads("[" + printed.replace("}\n{", "},{") + "]")
    labels = b"".join(base64.b64decode(r["chunk"]["data"]) for r in responses if "chunk" in r)
    assert labels == expected_labels(example)
