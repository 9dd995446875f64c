"""The life of a job in the API's terms: upload, create, watch, download."""

import contextlib
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import cast

import grpc

from . import _transfer
from ._connection import Connection
from ._inputs import Input
from .errors import Cancelled, Error, JobFailed, NotFound, Unreachable, error_for
from .options import in_our_words
from .progress import OnProgress, progress_of, showing
from .v1 import jobs_pb2 as requests
from .v1.blobs_pb2 import Blob
from .v1.job_pb2 import Job
from .v1.spec_pb2 import JobSpec

ENDED = (Job.STATE_SUCCEEDED, Job.STATE_FAILED, Job.STATE_CANCELLED)
_FAREWELL_SECONDS = 3


def _failure_of(job: Job, names: Mapping[str, str]) -> Error:
    if job.state == Job.STATE_CANCELLED:
        return Cancelled("the job was cancelled")
    message = in_our_words(job.error.message, job.kind)
    if job.error.input:
        message = f"{names.get(job.error.input, job.error.input)}: {message}"
    return error_for(job.error.code, message, otherwise=JobFailed)


class Session:
    """Thread-safe. A call after `close` connects again."""

    def __init__(
        self, connect: Callable[[], Connection], progress: bool | OnProgress | None
    ) -> None:
        self._connect = connect
        self._progress = progress
        self._lock = threading.Lock()
        self._connection = connect()

    @property
    def connection(self) -> Connection:
        with self._lock:
            if not self._connection.close.alive:
                self._connection = self._connect()
            return self._connection

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def submit(self, spec: JobSpec, inputs: Sequence[Input]) -> Job:
        """Uploads the inputs and creates the job, exactly once."""
        # A blob that the server had may be deleted with another job before ours refers to it.
        for _ in range(2):
            with contextlib.suppress(NotFound):
                return self._submit(spec, inputs)
        return self._submit(spec, inputs)

    def _submit(self, spec: JobSpec, inputs: Sequence[Input]) -> Job:
        connection = self.connection
        with showing(self._progress) as show:
            _transfer.upload(connection, [s for each in inputs for s in each.sources], show)
        request = requests.CreateJobRequest(spec=spec)
        request.spec.request_id = uuid.uuid4().hex
        for each in inputs:
            each.add_to(request.spec)
        try:
            job: Job = connection.call(connection.jobs.CreateJob, request)
        except Error as error:
            raise type(error)(in_our_words(str(error), spec.WhichOneof("kind"))) from None
        except KeyboardInterrupt:
            # The job may exist. Asking again gives its id.
            with contextlib.suppress(grpc.RpcError):
                job = connection.jobs.CreateJob(request, _FAREWELL_SECONDS, connection.metadata())
                self._abandon(job.id)
            raise
        return job

    def wait(self, job_id: str, names: Mapping[str, str]) -> Job:
        """The job once it has succeeded. `names` tells what to call its inputs if it has not."""
        connection = self.connection

        def watch(advanced: Callable[[], None]) -> Job:
            request = requests.WatchJobRequest(id=job_id)
            stream = connection.jobs.WatchJob(request, metadata=connection.metadata())
            try:
                for job in stream:
                    advanced()
                    if job.state in ENDED:
                        return cast(Job, job)
                    show(progress_of(job))
            finally:
                stream.cancel()
            raise Error("the server stopped reporting on the job before it ended")

        try:
            with showing(self._progress) as show:
                job = connection.retry(watch, show)
            if job.state != Job.STATE_SUCCEEDED:
                raise _failure_of(job, names)
        except Error as error:
            error.job = job_id
            raise
        return job

    @contextlib.contextmanager
    def owning(self, job_id: str) -> Iterator[None]:
        """Cancels the job if its caller is interrupted, as by Ctrl-C."""
        try:
            yield
        except Unreachable as error:
            error.job = job_id
            error.add_note(f"Job {job_id} goes on.")
            raise
        except BaseException as error:
            if not self._abandon(job_id):  # That leaves alone one that has ended.
                error.add_note(f"The server could not be told to cancel job {job_id}.")
            raise

    def _abandon(self, job_id: str) -> bool:
        connection, request = self._connection, requests.CancelJobRequest(id=job_id)
        if connection.close.alive:
            with contextlib.suppress(grpc.RpcError):
                metadata = connection.metadata()
                connection.jobs.CancelJob(request, _FAREWELL_SECONDS, metadata, wait_for_ready=True)
                return True
        return False

    @contextlib.contextmanager
    def passing_job(self, spec: JobSpec, inputs: Sequence[Input]) -> Iterator[Job]:
        """Runs a job that is of no use once its outputs are fetched, and then deletes it."""
        job_id = self.submit(spec, inputs).id
        with self.owning(job_id):
            yield self.wait(job_id, {each.role: each.name for each in inputs})
        self.delete(job_id)

    def delete(self, job_id: str) -> None:
        connection = self.connection
        connection.call(connection.jobs.DeleteJob, requests.DeleteJobRequest(id=job_id))

    def download(self, blob: Blob, write: Callable[[int, bytes], object]) -> None:
        with showing(self._progress) as show:
            _transfer.download(self.connection, blob, write, show)
