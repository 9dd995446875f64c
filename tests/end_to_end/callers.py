"""Callers with a token, jobs that take no time, and the audit log."""

import hashlib
import json
import queue

import grpc
import numpy as np
import pytest
from api import Job, blob_services, blobs, job_services, jobs

Code = grpc.StatusCode
WALKS = {"method": "METHOD_WALKS", "walks": 20, "steps": 60}
ENDLESS = {"method": "METHOD_WALKS", "walks": 10000, "steps": 100000}


def token_of(name):
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def tokens_for(*names):
    return "".join(f"{name} {token_of(name)}\n" for name in names).encode()


def digest_of(data):
    return hashlib.sha256(data).hexdigest()


def nrrd(array, comment=""):
    sizes = " ".join(map(str, array.shape[::-1]))
    header = f"NRRD0004\n# {comment}\ntype: uint8\ndimension: 3\nsizes: {sizes}\nencoding: raw\n\n"
    return header.encode() + array.astype(np.uint8).tobytes()


def tiny_case(number, comment="", side=16):
    """The files of a noisy ball and of one labelled slice. The comment changes only the digest."""
    random = np.random.default_rng(number)
    centre = side / 2 + random.uniform(-2, 2, (3, 1, 1, 1))
    ball = np.linalg.norm(np.indices((side,) * 3) - centre, axis=0) < side / 3
    seeds = np.zeros(ball.shape)
    seeds[side // 2] = ball[side // 2]
    image = 80 * ball + random.integers(0, 60, ball.shape)
    return {"image": nrrd(image, comment), "seeds": nrrd(seeds)}


def failure_of(call, *arguments, **options):
    """The code and the message."""
    with pytest.raises(grpc.RpcError) as failure:
        call(*arguments, **options)
    return failure.value.code(), failure.value.details()


def audit_log(data_folder):
    files = sorted((data_folder / "audit").iterdir())
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


class Caller:
    """One method for each call of the API."""

    def __init__(self, channel, name=None, token=None, timeout=60):
        token = token or (name and token_of(name))
        self.blobs = blob_services.BlobsStub(channel)
        self.jobs = job_services.JobsStub(channel)
        metadata = [("authorization", f"Bearer {token}")] if token else []
        self.options = {"metadata": metadata, "timeout": timeout}

    def status(self, digest):
        return self.blobs.GetBlob(blobs.GetBlobRequest(digest=digest), **self.options)

    def upload(self, data, start=0, stop=None):
        blob = {"digest": digest_of(data), "size": len(data)}
        stop = len(data) if stop is None else stop
        requests = [
            blobs.UploadBlobRequest(blob=blob, offset=start, data=data[at : min(at + 16384, stop)])
            for at in range(start, max(stop, start + 1), 16384)
        ]
        return self.blobs.UploadBlob(iter(requests), **self.options)

    def hold_upload(self, data, stop):
        """Sends a part, and returns a function that ends the stream."""
        requests = queue.Queue()
        blob = {"digest": digest_of(data), "size": len(data)}
        requests.put(blobs.UploadBlobRequest(blob=blob, data=data[:stop]))
        call = self.blobs.UploadBlob.future(iter(requests.get, None), **self.options)
        return lambda: requests.put(None) or call.result()

    def download(self, digest):
        chunks = self.blobs.DownloadBlob(blobs.DownloadBlobRequest(digest=digest), **self.options)
        return b"".join(chunk.data for chunk in chunks)

    def create(self, files=None, **spec):
        """The job refers to the files, which are not sent."""
        inputs = [{"role": role, "digest": digest_of(data)} for role, data in (files or {}).items()]
        request = jobs.CreateJobRequest(spec={"inputs": inputs, **spec})
        return self.jobs.CreateJob(request, **self.options)

    def submit(self, files, **spec):
        for data in files.values():
            self.upload(data)
        return self.create(files, **spec)

    def run(self, files, **spec):
        """The last snapshot."""
        requests = [jobs.RunRequest(spec=spec)]
        for role, data in files.items():
            for at in range(0, len(data), 16384):
                chunk = {"role": role, "name": b"Doe^Jane.nrrd", "data": data[at : at + 16384]}
                requests.append(jobs.RunRequest(chunk=chunk))
        responses = self.jobs.Run(iter(requests), **self.options)
        return [each.job for each in responses if each.HasField("job")][-1]

    def watch(self, job_id):
        return self.jobs.WatchJob(jobs.WatchJobRequest(id=job_id), **self.options)

    def finish(self, job_id):
        job = list(self.watch(job_id))[-1]
        assert job.state == Job.STATE_SUCCEEDED, job.error
        return job

    def get(self, job_id):
        return self.jobs.GetJob(jobs.GetJobRequest(id=job_id), **self.options)

    def list(self, **request):
        return self.jobs.ListJobs(jobs.ListJobsRequest(**request), **self.options).jobs

    def cancel(self, job_id):
        return self.jobs.CancelJob(jobs.CancelJobRequest(id=job_id), **self.options)

    def delete(self, job_id):
        return self.jobs.DeleteJob(jobs.DeleteJobRequest(id=job_id), **self.options)
