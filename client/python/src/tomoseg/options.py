"""The keyword options of the methods, and their place in a job's spec.

spec.proto says what each does. An axis is named "x", "y", "z" or "t", whichever index of the array
it is. An option that is None counts as not given.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Required, TypedDict

import numpy as np
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

from ._destination import SliceFormat
from .errors import Refused
from .file import File, StrPath
from .v1 import spec_pb2 as spec

Axis = Literal["x", "y", "z", "t"]


class JobOptions(TypedDict, total=False):
    output: StrPath | None
    """Has the labels written to this path, and fetched as an array only if they are asked for."""
    slices: SliceFormat
    """The format of the slices, if `output` is a folder or a zip."""
    device: Literal["auto", "cpu", "cuda"]
    priority: int
    batch: bool
    """Gives way to other jobs of the same priority."""
    preview: bool
    surfaces: Literal["stl", "ply"] | None


class LabelOptions(JobOptions, total=False):
    k: float | None
    alpha: float | None
    radius_mm: float | None
    only: Iterable[int]
    ignore: Iterable[int]
    roi: Mapping[Axis, tuple[int | None, int | None]]
    """Such as {"z": (40, 90)} for the slices 40 to 89."""
    smooth: float
    remove_islands: float
    fill_holes: float
    """For each of these three, True stands for the usual strength."""


class CorrectOptions(JobOptions, total=False):
    uncertainty: bool
    seeds_as: Literal["auto", "slices", "scribbles"]
    slice_axes: Iterable[Axis] | str
    """Those along which slices were labelled, such as "z" or "xz"."""
    background_slices: Mapping[Axis, Iterable[int]]
    """Such as {"z": [0, 99]}."""
    time_point: int | None


class SeededOptions(LabelOptions, CorrectOptions, total=False):
    method: Literal["auto", "walks"]
    walks: int | None
    steps: int | None
    refine: bool


class TrackOptions(LabelOptions, total=False):
    start: Required[int]
    """The labelled time point or slice."""
    along: Axis
    direction: Literal["both", "forward", "backward"]
    end: int | None


class VertebraeOptions(JobOptions, total=False):
    method: Literal["auto", "carving"]
    top_level: str
    bottom_level: str
    boxes: Sequence[spec.Box | Mapping[str, Any]]


_KNOWN: dict[str, Any] = {
    "seeded": SeededOptions,
    "correct": CorrectOptions,
    "refine": LabelOptions,
    "track": TrackOptions,
    "vertebrae": VertebraeOptions,
}
_USUAL_STRENGTHS = {"smooth": 1.0, "remove_islands": 0.1, "fill_holes": 0.9}


def _choice(enum: EnumTypeWrapper, prefix: str, value: object) -> int:
    choices = {name.removeprefix(prefix).lower(): number for name, number in enum.items()}
    if value not in choices:
        raise ValueError(f"choose from {', '.join(map(repr, choices))}")
    return choices[str(value)]


def _axis(name: object) -> int:
    return _choice(spec.Axis, "AXIS_", "t" if name == "time" else name)


def _job_fields(name: str, value: Any) -> dict[str, Any] | None:
    match name:
        case "output" | "slices":
            return {}
        case "device":
            return {name: _choice(spec.Device, "DEVICE_", value)}
        case "surfaces":
            return {name: {"format": _choice(spec.SurfaceOptions.Format, "FORMAT_", value)}}
        case "priority" | "batch" | "preview":
            return {name: value}
    return None


def _kind_fields(kind: str, name: str, value: Any) -> dict[str, Any]:
    match name:
        case "method":
            owner = spec.SeededSpec if kind == "seeded" else spec.VertebraeSpec
            return {name: _choice(owner.Method, "METHOD_", value)}
        case "seeds_as":
            return {name: _choice(spec.SeededSpec.SeedsAs, "SEEDS_AS_", value)}
        case "direction":
            return {name: _choice(spec.TrackSpec.Direction, "DIRECTION_", value)}
        case "along":
            return {name: _axis(value)}
        case "slice_axes":
            return {"axes": list(map(_axis, value))}
        case "background_slices":
            return {name: [{"axis": _axis(a), "index": i} for a in value for i in value[a]]}
        case "k" | "alpha" | "radius_mm":
            return {"shapes": {name: value}}
        case "only" | "ignore":
            labels = list(value)
            if name == "only" and not labels:
                raise ValueError("it names no label")  # The API would take that for all labels.
            return {"label_options": {name: labels}}
        case "roi":
            ranges = [{"axis": _axis(a), "begin": b, "end": e} for a, (b, e) in value.items()]
            return {"label_options": {"region": ranges}}
        case "smooth" | "remove_islands" | "fill_holes":
            return {"label_options": {name: _USUAL_STRENGTHS[name] if value is True else value}}
        case "boxes" if len(value) == 0:
            raise ValueError("it holds no box")
    return {name: value}


def in_our_words(message: str, kind: str | None) -> str:
    """A message of the server's, which names options as the command line does."""
    names = {name: name for known in _KNOWN.values() for name in known.__annotations__}
    names |= {name: f"File({name}=...)" for name in File.__annotations__}
    names |= {"axes": "slice_axes", "radius": "radius_mm", "reference": "reference", "to": "end"}
    names["from"] = "start" if kind == "track" else "time_point"

    def reworded(option: re.Match[str]) -> str:
        name = names.get(option[1].replace("-", "_"))
        return f"`{name}`" if name else option[0]

    return re.sub(r"--([a-z-]+)", reworded, message)


def spec_of(kind: str, options: Mapping[str, object]) -> spec.JobSpec:
    job = spec.JobSpec()
    getattr(job, kind).SetInParent()
    for name, given in options.items():
        if name not in _KNOWN[kind].__annotations__:
            raise TypeError(f"{kind}() got an unexpected keyword argument {name!r}")
        if given is None:
            continue
        value = given.item() if isinstance(given, np.generic) else given
        try:
            fields = _job_fields(name, value)
            if fields is None:
                fields = {kind: _kind_fields(kind, name, value)}
            job.MergeFrom(spec.JobSpec(**fields))
        except (AttributeError, OverflowError, TypeError, ValueError) as error:
            raise Refused(f"{name}={value!r}: {error}") from None
    return job
