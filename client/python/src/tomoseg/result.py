"""What a job made."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _convert, _raw
from ._destination import Destination, SliceFormat
from ._inputs import Input, array_input
from ._session import Session
from ._surfaces import SurfaceDestination
from ._transfer import Source
from .errors import Refused
from .file import StrPath
from .v1 import job_pb2
from .v1.reading_pb2 import Reading
from .v1.report_pb2 import Report
from .v1.spec_pb2 import FORMAT_DICOM, FORMAT_RAW
from .volume import Volume

_VOLUMES = ("labels", "uncertainty", "image", "seeds", "truth")


@dataclass(frozen=True)
class Origin:
    """What the client knows about a job's inputs, and the server does not tell."""

    axes: str | None = None
    """Those that the result is indexed by, if an array has settled them."""
    reference: Input | None = None
    """The image if it is a file, whose header has more than the report: its unit, or its series."""
    files: tuple[Path, ...] = ()


class Result:
    """The labels of a job with its report. It serves wherever an array does."""

    def __init__(self, session: Session, job: job_pb2.Job, origin: Origin) -> None:
        self._session = session
        self._job = job
        self._origin = origin
        self._main = "image" if job.kind == "convert" else "labels"
        self._fetched: dict[str, Volume] = {}

    @property
    def id(self) -> str:
        """The job's."""
        return self._job.id

    @property
    def report(self) -> Report:
        """As in report.proto."""
        return self._job.report

    @property
    def outputs(self) -> list[str]:
        """The roles that `save` takes."""
        return [output.role for output in self._job.outputs]

    @property
    def volume(self) -> Volume:
        """The labels with their axes, geometry, names and colours."""
        return self.fetch(self._main)

    @property
    def labels(self) -> NDArray[Any]:
        """Indexed like the arrays that were given, or else [z, y, x]. Of 8 bits if they fit."""
        return self.volume.array

    @property
    def uncertainty(self) -> NDArray[np.float32]:
        return self.fetch("uncertainty").array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.volume.__array__(dtype, copy)

    def __repr__(self) -> str:
        return f"<Result of {self._job.kind} job {self.id}, with {len(self.report.labels)} labels>"

    def fetch(self, role: str) -> Volume:
        """An output that is a volume. It is downloaded once."""
        if role not in self._fetched:
            _convert.output_of(self._job, role)
            if role not in _VOLUMES:
                raise Refused(f"the output {role!r} is no volume: save it as a file")
            if self._job.format == FORMAT_RAW:
                volume = _convert.fetch_array(self._session, self._job, role, self._origin.axes)
            else:
                volume = self._decoded(role)
            self._fetched[role] = volume
        return self._fetched[role]

    def save(self, path: StrPath, role: str | None = None, *, slices: SliceFormat = "tif") -> None:
        """Writes the labels, with any edits made to the array, or the output of another `role`.

        For a volume the ending chooses the format. A folder or a zip gets a file for each slice.
        """
        role = role or self._main
        blob = _convert.output_of(self._job, role)
        if role == "surfaces":
            meshes = SurfaceDestination(path, self._origin.files)
            return _convert.fetch_file(self._session, blob, meshes)
        destination = Destination(path, self._origin.files, slices)
        if role not in _VOLUMES:
            if destination.is_folder:
                raise destination.refusal("it is not a file")
            return _convert.fetch_file(self._session, blob, destination)
        if destination.format == FORMAT_DICOM and role != self._main:
            raise destination.refusal("only labels can be written as DICOM")
        if destination.format == self._job.format and role not in self._fetched:
            return _convert.fetch_file(self._session, blob, destination)

        image = self._as_input(role)
        # The job's own SEG has the segments' anatomical codes, but no edits.
        has_seg = destination.format == FORMAT_DICOM and "seg" in self.outputs
        if has_seg and image.sources[0].hashed() == blob.digest:
            return self.save(path, "seg")
        reference = [self._origin.reference] if self._origin.reference else []
        return _convert.to_file(self._session, [image, *reference], destination)

    def _as_input(self, role: str) -> Input:
        if role in self._fetched or self._job.format != FORMAT_RAW:
            volume = self.fetch(role)
            assert volume.axes
            image = array_input("image", volume, volume.axes, is_labels=False)
        else:
            image = self._stored(role, _raw.reading_of(self.report.arrays[role]))
        if role == "labels":
            _raw.mark_as_labels(image.reading)
        return image

    def _stored(self, role: str, reading: Reading) -> Input:
        blob = _convert.output_of(self._job, role)
        if role == self._main:
            reading.legend.extend(self.report.legend)
        return Input("image", "the result", [Source(None, blob.size, digest=blob.digest)], reading)

    def _decoded(self, role: str) -> Volume:
        """An output that the job wrote in a file's format."""
        reading = Reading()
        inputs = []
        if self._job.format == FORMAT_DICOM and role == self._main:
            if self._origin.reference is None:
                raise Refused(
                    "a SEG has the image's grid only beside its series: save it as .dcm, "
                    "and give that to Client.read with the series as its reference"
                )
            inputs.append(self._origin.reference)
        elif self._job.kind != "convert" and self.report.image.HasField("placement"):
            reading.placement.CopyFrom(self.report.image.placement)  # A TIFF has no orientation.
        inputs.append(self._stored(role, reading))
        return _convert.to_array(self._session, inputs, self._origin.axes)
