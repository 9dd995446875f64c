"""Volumes as the API's bare voxels, whose order in NumPy's terms is [t, z, y, x, c]."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .v1.reading_pb2 import LabelStyle, Placement, RawLayout, Reading
from .v1.report_pb2 import VolumeFacts
from .volume import Volume, space_of

_ORDER = "tzyxc"
# Between nibabel's right, front, head and the API's left, back, head, either way.
RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def _columns(axes: str) -> str:
    """The axis that each of an affine's first three columns belongs to."""
    return space_of(axes) + "".join(axis for axis in "xyz" if axis not in axes)


def _narrowed(labels: NDArray[Any]) -> NDArray[Any]:
    """Labels in 8 or 16 bits, since NumPy makes them 64. Bad values stay, to be refused."""
    if labels.itemsize <= 2 or not 0 <= labels.min() <= (highest := labels.max()) <= 65535:
        return labels
    narrow = labels.astype(np.uint8 if highest <= 255 else np.uint16)
    return narrow if labels.dtype.kind != "f" or np.array_equal(narrow, labels) else labels


def _contiguous(array: NDArray[Any]) -> NDArray[Any]:
    """In C order, and in a type that the API has. At most one copy is made."""
    dtype = array.dtype
    if dtype.kind == "b" or (dtype.kind == "f" and dtype.itemsize == 2):
        dtype = np.dtype(np.uint8 if dtype.kind == "b" else np.float32)
    if array.flags.c_contiguous:
        return array.astype(dtype, copy=False)
    copy = np.empty(array.shape, dtype)
    # NumPy walks the copy in order, and so would miss the cache at each voxel of a transposed
    # array. A plane that holds both arrays' fastest axes stays in the cache.
    long_axes = [axis for axis in range(array.ndim) if array.shape[axis] > 4]
    fastest = min(long_axes, key=lambda axis: abs(array.strides[axis]), default=None)
    outer = (
        [axis for axis in long_axes[:-1] if axis != fastest] if fastest in long_axes[:-1] else []
    )
    target, source = (np.moveaxis(each, outer, range(len(outer))) for each in (copy, array))
    for index in np.ndindex(source.shape[: len(outer)]):
        target[index] = source[index]
    return copy


def legend_of(names: Mapping[int, str], colours: Mapping[int, str]) -> list[LabelStyle]:
    return [
        LabelStyle(label=label, name=names.get(label, ""), colour=colours.get(label, ""))
        for label in sorted({*names, *colours})
    ]


def mark_as_labels(reading: Reading) -> None:
    """A legend, even with nothing in it, has a conversion write the format's form for labels."""
    if not reading.legend:
        reading.legend.add()


def _placement_of(volume: Volume, axes: str, rank: int) -> Placement | None:
    if volume.spacing is None:
        return Placement(time_step_s=volume.time_step) if volume.time_step else None
    placement = Placement(time_step_s=volume.time_step)
    if volume.affine is None:
        spacing = dict(zip(space_of(axes), volume.spacing, strict=True))
        placement.spacing_mm[:] = [spacing.get(axis, 1.0) for axis in "xyz"[:rank]]
        return placement
    to_patient = (RAS_LPS @ volume.affine)[:3].T
    steps = to_patient[[_columns(axes).index(axis) for axis in "xyz"]]
    lengths = np.linalg.norm(steps, axis=1)
    placement.spacing_mm[:] = lengths.tolist()
    placement.directions[:] = (steps / lengths[:, None]).ravel().tolist()
    placement.origin_mm[:] = to_patient[3].tolist()
    return placement


def encode(volume: Volume, axes: str, *, is_labels: bool) -> tuple[memoryview, Reading]:
    """The bytes of a volume that is indexed by `axes`, and how to read them."""
    array = _narrowed(volume.array) if is_labels else volume.array
    array = _contiguous(array.transpose([axes.index(axis) for axis in _ORDER if axis in axes]))
    sizes = dict(zip(axes, volume.array.shape, strict=True))
    rank = 4 if "t" in axes else 3 if "z" in axes or volume.affine is not None else 2
    layout = RawLayout(
        size=[sizes.get(axis, 1) for axis in "xyzt"[:rank]],
        voxel_type=array.dtype.name,
        big_endian=array.dtype.str.startswith(">"),
        channels=sizes.get("c", 1),
    )
    reading = Reading(
        raw=layout,
        placement=_placement_of(volume, axes, rank),
        channel=volume.channel,
        legend=legend_of(volume.names, volume.colours),
    )
    return array.reshape(-1).view(np.uint8).data, reading


def reading_of(facts: VolumeFacts) -> Reading:
    """How to read an output of a job as the input of another."""
    layout = RawLayout(
        size=map(int, facts.size), voxel_type=facts.voxel_type, channels=facts.channels
    )
    return Reading(raw=layout, placement=facts.placement if facts.HasField("placement") else None)


def _axes_for(sizes: Mapping[str, int], wanted: str | None) -> str:
    """The wanted axes, and in their natural places any others that the volume extends along."""
    if wanted is None:
        return "".join(axis for axis in _ORDER if axis in sizes)
    needed = {*wanted, *(axis for axis, size in sizes.items() if size > 1)}
    for order in (_ORDER, "xyztc"):
        if wanted == "".join(axis for axis in order if axis in wanted):
            return "".join(axis for axis in order if axis in needed)
    return "".join(axis for axis in _ORDER if axis in needed - set(wanted)) + wanted


def decode(
    data: NDArray[np.uint8], facts: VolumeFacts, legend: Iterable[LabelStyle], wanted: str | None
) -> Volume:
    """A view of `data` that is indexed by the `wanted` axes, or in NumPy's usual order."""
    sizes = dict(zip("xyzt", map(int, facts.size), strict=False))
    if facts.channels > 1:
        sizes["c"] = facts.channels
    axes = _axes_for(sizes, wanted)
    stored = [axis for axis in _ORDER if axis in axes]
    array = data.view(np.dtype(facts.voxel_type).newbyteorder("<"))
    array = array.reshape([sizes.get(axis, 1) for axis in stored])

    placement, spacing, affine = facts.placement, None, None
    lengths = dict(zip("xyz", [*placement.spacing_mm, 1.0], strict=False))
    if placement.directions:
        directions = dict(zip("xyz", np.reshape(placement.directions, (3, 3)), strict=True))
        affine = np.eye(4)
        affine[:3, :3] = np.transpose([directions[a] * lengths[a] for a in _columns(axes)])
        affine[:3, 3] = list(placement.origin_mm) or 0
        affine = RAS_LPS @ affine
    elif placement.spacing_mm:
        spacing = [lengths[axis] for axis in space_of(axes)]
    styles = list(legend)
    return Volume(
        array.transpose([stored.index(axis) for axis in axes]),
        axes,
        spacing=spacing,
        affine=affine,
        time_step=placement.time_step_s or None,
        names={style.label: style.name for style in styles if style.name},
        colours={style.label: style.colour for style in styles if style.colour},
    )
