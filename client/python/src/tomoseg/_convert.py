"""Volumes from one form to another. The server does it, so every format is its own."""

import numpy as np

from . import _raw
from ._destination import Destination
from ._inputs import Input
from ._session import Session
from .errors import Refused
from .v1.blobs_pb2 import Blob
from .v1.job_pb2 import Job
from .v1.spec_pb2 import FORMAT_RAW, ConvertSpec, JobSpec
from .volume import Volume


def output_of(job: Job, role: str) -> Blob:
    blobs = {output.role: output.blob for output in job.outputs}
    if role not in blobs:
        raise Refused(f"the job has no output {role!r}, only {list(blobs)}: was it asked for?")
    return blobs[role]


def fetch_array(session: Session, job: Job, role: str, axes: str | None) -> Volume:
    """An output of a job in FORMAT_RAW, received straight into its array."""
    blob = output_of(job, role)
    data = np.empty(blob.size, np.uint8)
    view = data.data

    def write(offset: int, chunk: bytes) -> None:
        view[offset : offset + len(chunk)] = chunk

    session.download(blob, write)
    legend = job.report.legend if role != "uncertainty" else ()
    return _raw.decode(data, job.report.arrays[role], legend, axes)


def fetch_file(session: Session, blob: Blob, destination: Destination) -> None:
    with destination.writing() as file:
        session.download(blob, lambda _, chunk: file.write(chunk))


def to_array(session: Session, inputs: list[Input], axes: str | None) -> Volume:
    with session.passing_job(JobSpec(convert=ConvertSpec(), format=FORMAT_RAW), inputs) as job:
        return fetch_array(session, job, "image", axes)


def to_file(session: Session, inputs: list[Input], destination: Destination) -> None:
    spec = JobSpec(convert=ConvertSpec(), format=destination.format)
    with session.passing_job(spec, inputs) as job:
        fetch_file(session, output_of(job, "image"), destination)
