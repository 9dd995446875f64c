"""The methods, each of which uploads its inputs and returns its job without waiting."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol, Unpack

from numpy.typing import ArrayLike

from ._destination import Destination
from ._inputs import Input, files_of, image_and_labels, image_input, labels_input
from ._session import Session
from .errors import Refused
from .file import File, Pacs, StrPath
from .job import Job
from .options import (
    CorrectOptions,
    LabelOptions,
    SeededOptions,
    TrackOptions,
    VertebraeOptions,
    spec_of,
)
from .result import Origin, Result
from .v1.spec_pb2 import FORMAT_DICOM, FORMAT_RAW, JobSpec
from .volume import Volume


class _NibabelImage(Protocol):
    @property
    def dataobj(self) -> Any: ...


class _SimpleItkImage(Protocol):
    def GetNumberOfComponentsPerPixel(self) -> Any: ...


Data = StrPath | File | Volume | Result | ArrayLike | _NibabelImage | _SimpleItkImage


def _origin_of(inputs: list[Input]) -> Origin:
    image, labels = inputs[0], inputs[-1]
    axes = image.axes.replace("c", "") if image.axes else labels.axes
    is_file = image.axes is None and image.pacs is None
    reference = replace(image, role="reference") if is_file else None
    return Origin(axes, reference, files_of(inputs))


class Submit:
    """`Client.submit`. docs/python.md says what the inputs may be, and options.py the options."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def seeded(self, image: Data | Pacs, seeds: Data, **options: Unpack[SeededOptions]) -> Job:
        """Segments any structure from a few labelled slices, or from scribbles."""
        spec = spec_of("seeded", options)
        return self._start(spec, image_and_labels(image, "seeds", seeds), options)

    def refine(self, image: Data | Pacs, labels: Data, **options: Unpack[LabelOptions]) -> Job:
        """Moves the borders of a whole segmentation to fit the image."""
        spec = spec_of("refine", options)
        return self._start(spec, image_and_labels(image, "labels", labels), options)

    def track(self, image: Data | Pacs, labels: Data, **options: Unpack[TrackOptions]) -> Job:
        """Follows the labels of the step `start` through time, or `along` another axis."""
        spec = spec_of("track", options)
        step = "xyzt"[spec.track.along] if spec.track.HasField("along") else "t"
        return self._start(spec, image_and_labels(image, "start", labels, step), options)

    def vertebrae(self, ct: Data | Pacs, **options: Unpack[VertebraeOptions]) -> Job:
        """Finds, separates and measures the vertebrae. An array needs its affine."""
        spec = spec_of("vertebrae", options)
        spec.dicom_results.where_possible = True
        return self._start(spec, [image_input(ct)], options)

    def correct(
        self, job: Result | Job | str, seeds: Data, **options: Unpack[CorrectOptions]
    ) -> Job:
        """Does a seeded or corrected job again with the edited seeds, where they have changed."""
        if not isinstance(job, Result | Job | str):
            raise Refused("the first argument of correct is the earlier result, its job or its id")
        spec = spec_of("correct", options)
        spec.correct.job = job if isinstance(job, str) else job.id
        earlier = Origin() if isinstance(job, str) else job._origin
        labels = labels_input("seeds", seeds, earlier.axes)
        files = (*earlier.files, *files_of([labels]))
        origin = replace(earlier, axes=earlier.axes or labels.axes, files=files)
        return self._start(spec, [labels], options, origin)

    def _start(
        self,
        spec: JobSpec,
        inputs: list[Input],
        options: Mapping[str, Any],
        origin: Origin | None = None,
    ) -> Job:
        origin = origin or _origin_of(inputs)
        output = None
        spec.format = FORMAT_RAW
        if options.get("output") is not None:
            output = Destination(options["output"], origin.files, options.get("slices") or "tif")
            spec.format = output.format
        if (pacs := inputs[0].pacs) and not pacs.keep_results:
            if output and output.format != FORMAT_DICOM:
                raise output.refusal("a result that goes back to the PACS is a SEG: use .dcm")
            spec.format = FORMAT_DICOM
        elif pacs:
            spec.dicom_results.where_possible = True  # There is no other way to a SEG.
        snapshot = self._session.submit(spec, inputs)
        return Job(self._session, snapshot, origin, {i.role: i.name for i in inputs}, output)
