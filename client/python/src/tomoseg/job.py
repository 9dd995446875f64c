"""A job on the server, which goes on whether or not anyone waits."""

import warnings
from collections.abc import Mapping

from . import _convert
from ._destination import Destination
from ._session import ENDED, Session
from .errors import InputWarning
from .options import in_our_words
from .result import Origin, Result
from .v1 import job_pb2, jobs_pb2
from .v1.spec_pb2 import FORMAT_RAW


class Job:
    """From `Client.submit`, `Client.job` or `Client.jobs`. Any thread may call its methods."""

    def __init__(
        self,
        session: Session,
        snapshot: job_pb2.Job,
        origin: Origin,
        input_names: Mapping[str, str] | None = None,
        output: Destination | None = None,
    ) -> None:
        self.snapshot = snapshot
        """As in job.proto, when the server was last asked."""
        self._session = session
        self._origin = origin
        self._input_names = input_names or {}
        self._output = output

    @property
    def id(self) -> str:
        return self.snapshot.id

    def __repr__(self) -> str:
        return f"<Job {self.id}, {self.snapshot.kind}, last seen {self._state}>"

    @property
    def _state(self) -> str:
        return job_pb2.Job.State.Name(self.snapshot.state).removeprefix("STATE_").lower()

    def status(self) -> str:
        """Asks whether it is "queued", "running", "succeeded", "failed" or "cancelled"."""
        connection = self._session.connection
        self.snapshot = connection.call(connection.jobs.GetJob, jobs_pb2.GetJobRequest(id=self.id))
        return self._state

    def done(self) -> bool:
        self.status()
        return self.snapshot.state in ENDED

    def wait(self) -> Result:
        """As `result`, but downloads nothing until it is asked for."""
        self.snapshot = self._session.wait(self.id, self._input_names)
        for warning in self.snapshot.report.warnings:
            warnings.warn(in_our_words(warning, self.snapshot.kind), InputWarning, stacklevel=2)
        return Result(self._session, self.snapshot, self._origin)

    def result(self) -> Result:
        """Waits, and downloads the labels. Ctrl-C only stops the waiting."""
        result = self.wait()
        if self._output:
            labels = _convert.output_of(self.snapshot, "labels")
            _convert.fetch_file(self._session, labels, self._output)
        elif self.snapshot.format == FORMAT_RAW:
            for role in {"labels", "uncertainty"}.intersection(result.outputs):
                result.fetch(role)
        return result

    def cancel(self) -> None:
        """A job that has ended stays as it is."""
        connection, request = self._session.connection, jobs_pb2.CancelJobRequest(id=self.id)
        self.snapshot = connection.call(connection.jobs.CancelJob, request)

    def delete(self) -> None:
        """Removes it from the server, with the files that no other job needs."""
        self._session.delete(self.id)
