"""The way in."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, Unpack

from . import _convert, _raw
from ._connection import Connection
from ._credentials import CredentialOptions, Credentials
from ._destination import Destination, SliceFormat
from ._inputs import Input, files_of, image_input
from ._session import Session
from ._surfaces import MeshFormat, SurfaceDestination
from .errors import Refused
from .file import File, StrPath
from .job import Job
from .progress import OnProgress
from .result import Origin, Result
from .submit import Data, Submit
from .v1.jobs_pb2 import GetJobRequest, ListJobsRequest
from .v1.report_pb2 import Report
from .v1.spec_pb2 import FORMAT_RAW, ConvertSpec, ExampleSpec, InspectSpec, JobSpec
from .volume import Volume, checked_axes

P = ParamSpec("P")


def _waiting(
    submit: Callable[Concatenate[Submit, P], Job],
) -> Callable[Concatenate["Client", P], Result]:
    @functools.wraps(submit)
    def run(self: "Client", /, *arguments: P.args, **options: P.kwargs) -> Result:
        job = submit(self.submit, *arguments, **options)
        with self._session.owning(job.id):
            return job.result()

    return run


def _with_reference(
    source: Data, reference: StrPath | File | None, is_seg: bool = False
) -> list[Input]:
    if reference is None:
        return [image_input(source)]
    grid = reference if isinstance(reference, File) else File(reference)
    image = image_input(source, labels=grid)
    if image.axes and image.reading.placement.directions and not is_seg:
        raise Refused("the array has an affine, which the reference would replace: give only one")
    return [image, image_input(grid, "reference")]


class Client:
    """A connection that outlasts broken streams and restarts of the server. Thread-safe.

    address: HOST:PORT or unix:PATH. By default TOMOSEG_SERVER, or else the private server of the
        `tomoseg` on the PATH, which runs until this is closed.
    progress: a function that takes a `Progress`, or whether to show a bar. By default it is shown
        on a terminal and in a notebook.
    patience: how many seconds a server that has answered may then be out of reach.
    credentials: tls, tls_ca, tls_cert, tls_key, token, token_file and insecure, as on the command
        line and from the same variables.

    `seeded`, `correct`, `refine`, `track` and `vertebrae` wait for their job, and Ctrl-C cancels
    it. Their namesakes in `submit` return the job at once.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        progress: bool | OnProgress | None = None,
        patience: float = 300,
        **credentials: Unpack[CredentialOptions],
    ) -> None:
        for name in credentials.keys() - CredentialOptions.__annotations__:
            raise TypeError(f"Client() got an unexpected keyword argument {name!r}")
        self.address = address or os.environ.get("TOMOSEG_SERVER") or None
        """None for the private server."""
        if self.address and self.address.startswith(("http://", "https://")):
            raise Refused(f"{self.address}: write the address as HOST:PORT; tls=True turns TLS on")
        given = Credentials.given(**credentials) if self.address else Credentials()
        self._session = Session(
            functools.partial(Connection, self.address, given, patience), progress
        )
        self.submit = Submit(self._session)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Client of {self.address or 'the private server'}>"

    def close(self) -> None:
        """A private server ends with its last client, and cancels the jobs that are left."""
        self._session.close()

    seeded = _waiting(Submit.seeded)
    correct = _waiting(Submit.correct)
    refine = _waiting(Submit.refine)
    track = _waiting(Submit.track)
    vertebrae = _waiting(Submit.vertebrae)

    def inspect(self, source: Data) -> Report:
        """Says what a file, folder or zip holds: in `image`, or for DICOM in `series`."""
        with self._session.passing_job(
            JobSpec(inspect=InspectSpec()), [image_input(source)]
        ) as job:
            return job.report

    def read(
        self, source: Data, axes: str | None = None, *, reference: StrPath | File | None = None
    ) -> Volume:
        """Any file that the server reads, as an array that is indexed by `axes` or [z, y, x].

        A DICOM SEG gets the grid of the series in `reference`.
        """
        axes = None if axes is None else checked_axes(axes)
        return _convert.to_array(self._session, _with_reference(source, reference), axes)

    def convert(
        self,
        source: Data,
        output: StrPath,
        *,
        reference: StrPath | File | None = None,
        slices: SliceFormat = "tif",
    ) -> None:
        """Writes a file or an array in the format of the ending. A SEG needs its `reference`."""
        inputs = _with_reference(source, reference, os.fspath(output).lower().endswith(".dcm"))
        if isinstance(source, Result):
            _raw.mark_as_labels(inputs[0].reading)
        _convert.to_file(self._session, inputs, Destination(output, files_of(inputs), slices))

    def surfaces(
        self, labels: Data, output: StrPath, format: MeshFormat | None = None
    ) -> list[Path]:
        """Writes a mesh of each label to a folder, a zip, or a .stl or .ply. Returns the files.

        With several labels "out.stl" becomes "out_1_bone.stl", "out_2.stl" and so on.
        """
        inputs = [image_input(labels)]
        destination = SurfaceDestination(output, files_of(inputs))
        spec = JobSpec(convert=ConvertSpec(), surfaces=destination.options(format))
        with self._session.passing_job(spec, inputs) as job:
            _convert.fetch_file(self._session, _convert.output_of(job, "surfaces"), destination)
        return destination.written

    def example(self) -> tuple[Volume, Volume, Volume]:
        """A phantom to try things on: its image, its seeds and its true labels."""
        with self._session.passing_job(
            JobSpec(example=ExampleSpec(), format=FORMAT_RAW), []
        ) as job:
            fetch = functools.partial(_convert.fetch_array, self._session, job, axes=None)
            return fetch("image"), fetch("seeds"), fetch("truth")

    def job(self, job_id: str, axes: str | None = None) -> Job:
        """Attaches to a job of any client. Its labels are indexed by `axes`, or else [z, y, x]."""
        origin = Origin(axes=None if axes is None else checked_axes(axes))
        connection = self._session.connection
        return Job(
            self._session, connection.call(connection.jobs.GetJob, GetJobRequest(id=job_id)), origin
        )

    def jobs(self, *, study: str | None = None, accession: str | None = None) -> list[Job]:
        """The caller's jobs, newest first; or those of a DICOM study's UID or accession number."""
        if "" in (study, accession):
            raise Refused("an empty study or accession would list every patient's jobs")
        request = ListJobsRequest(page_size=1000, study_uid=study, accession_number=accession)
        connection = self._session.connection
        jobs: list[Job] = []
        while True:
            page = connection.call(connection.jobs.ListJobs, request)
            jobs += [Job(self._session, snapshot, Origin()) for snapshot in page.jobs]
            if not page.next_page_token:
                return jobs
            request.page_token = page.next_page_token
