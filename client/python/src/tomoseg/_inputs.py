"""From what the user passes to the inputs of a job."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from . import _axes, _raw
from ._files import sources_in
from ._libraries import as_volume
from ._transfer import Source
from .errors import Refused
from .file import File, Pacs
from .v1.pacs_pb2 import PacsSource
from .v1.reading_pb2 import Reading
from .v1.spec_pb2 import DicomChoice, JobSpec
from .volume import Volume


@dataclass(frozen=True)
class Input:
    role: str
    name: str
    """For messages."""
    sources: list[Source]
    reading: Reading = field(default_factory=Reading)
    dicom: DicomChoice = field(default_factory=DicomChoice)
    pacs: PacsSource | None = None
    axes: str | None = None
    """Set if it is an array."""

    def add_to(self, spec: JobSpec) -> None:
        """Once its sources are uploaded."""
        for source in self.sources:
            spec.inputs.add(role=self.role, digest=source.digest, name=source.name)
        if self.reading.ListFields():
            spec.readings.add(role=self.role).MergeFrom(self.reading)
        if self.dicom.ListFields():
            spec.dicom.MergeFrom(self.dicom)
        if self.pacs:
            spec.pacs.CopyFrom(self.pacs)


def files_of(inputs: Iterable[Input]) -> tuple[Path, ...]:
    contents = (source.content for each in inputs for source in each.sources)
    return tuple(content for content in contents if isinstance(content, Path))


def array_input(role: str, volume: Volume, axes: str, *, is_labels: bool) -> Input:
    data, reading = _raw.encode(volume, axes, is_labels=is_labels)
    name = f"{role} (an array indexed [{', '.join(axes)}])"
    return Input(role, name, [Source(data, data.nbytes)], reading, axes=axes)


def _reading_of(file: File) -> Reading:
    reading = Reading(
        channel=file.channel,
        dataset=file.dataset,
        segments=[segment for segment in file.segments if isinstance(segment, str)],
        legend=_raw.legend_of(file.names, file.colours),
    )
    if len(file.spacing_xyz):
        reading.placement.spacing_mm[:] = file.spacing_xyz
    if len(file.size_xyz) or file.dtype is not None or file.header_bytes or file.channels != 1:
        if not len(file.size_xyz) or file.dtype is None:
            raise Refused(f"{file.path}: bare voxels need both size_xyz and dtype")
        dtype = np.dtype(file.dtype)
        reading.raw.size[:] = file.size_xyz
        reading.raw.voxel_type = dtype.name
        reading.raw.big_endian = dtype.str.startswith(">")
        reading.raw.header_bytes = file.header_bytes
        reading.raw.channels = file.channels
    return reading


def _stored_input(role: str, given: File | Pacs) -> Input:
    if isinstance(given, Pacs):
        if role != "image":
            raise Refused(f"{role}: only the image can come from a PACS")
        return Input(role, "the series", [], pacs=PacsSource(**vars(given)))
    if isinstance(given.segments, str):
        raise Refused(f"{given.path}: segments is a list, such as [{given.segments!r}]")
    dicom = DicomChoice(
        series_uid=given.series,
        acquisition=given.acquisition,
        fill_gaps=given.fill_gaps,
        segments=[segment for segment in given.segments if not isinstance(segment, str)],
    )
    return Input(role, os.fspath(given.path), sources_in(given.path), _reading_of(given), dicom)


def _classified(role: str, given: object, beside: object = None) -> Volume | File | Pacs:
    if isinstance(given, str | os.PathLike):
        return File(given)
    if isinstance(given, File | Pacs):
        return given
    try:
        return as_volume(given, beside)
    except Refused as error:
        raise Refused(f"{role}: {error}") from None


def labels_input(role: str, given: object, known_axes: str | None, step: str = "t") -> Input:
    labels = _classified(role, given)
    if not isinstance(labels, Volume):
        return _stored_input(role, labels)
    return array_input(
        role, labels, _axes.of_labels(role, labels, known_axes, step), is_labels=True
    )


def image_input(given: object, role: str = "image", labels: object = None) -> Input:
    image = _classified(role, given)
    if not isinstance(image, Volume):
        return _stored_input(role, image)
    array = labels if isinstance(labels, Volume) else None
    axes = _axes.of_image(image, array, beside_file=isinstance(labels, File))
    return array_input(role, image, axes, is_labels=False)


def image_and_labels(image: object, role: str, given: object, step: str = "t") -> list[Input]:
    labels = _classified(role, given, beside=image)
    first = image_input(image, labels=labels)
    return [first, labels_input(role, labels, first.axes, step)]
