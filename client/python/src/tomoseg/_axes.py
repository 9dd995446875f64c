"""Which axis is which in an array that does not say.

Such an array is indexed like the job's other array, or else in NumPy's usual order. Where the
shapes could not show that this is wrong, it is refused.
"""

from .errors import Refused
from .volume import Volume

_USUAL = "tzyx"


def _ask(role: str, volume: Volume, doubt: str) -> Refused:
    usual = _USUAL[-volume.array.ndim :] + "c" * (volume.array.ndim - 4)
    return Refused(
        f"{role}: an array of shape {volume.array.shape} {doubt}: name its axes, as in "
        f'Volume(array, "{usual}"); those of nibabel are "{"xyzt"[: volume.array.ndim]}"'
    )


def _beside_file(role: str, volume: Volume) -> None:
    # A transposed array has the wrong size for the file, unless its shape hides that.
    if volume.array.shape == volume.array.shape[::-1]:
        raise _ask(role, volume, "fits the file with x as its first axis or as its last")


def of_image(image: Volume, labels: Volume | None, *, beside_file: bool) -> str:
    if image.axes:
        return image.axes
    shape = image.array.shape
    if labels and labels.axes and labels.array.shape == shape:
        return labels.axes
    if len(shape) > 3:
        one_step = labels.array.shape if labels and labels.axes in (None, "zyx") else None
        if len(shape) > 4 or one_step != shape[1:] or one_step == shape[:3]:
            raise _ask("image", image, "may have time or channels first or last")
    elif beside_file:
        _beside_file("image", image)
    return _USUAL[-len(shape) :]


def of_labels(role: str, labels: Volume, known_axes: str | None, step: str) -> str:
    """`known_axes` are the image's, unless it is a file. Labels of one `step` lack that axis."""
    if labels.axes:
        return labels.axes
    rank = labels.array.ndim
    if known_axes is None:
        _beside_file(role, labels)
    axes = (known_axes or _USUAL).replace("c", "")
    for absent in ("t", step, "z"):
        if len(axes) > rank:
            axes = axes.replace(absent, "")
    if len(axes) != rank:
        raise Refused(f"{role}: the array has {rank} axes, and the image only {len(axes)}")
    return axes
