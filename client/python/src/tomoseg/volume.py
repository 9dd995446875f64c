"""An array with what it cannot say itself: which axis is which, and where the voxels lie."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .errors import Refused


class Volume:
    """An array and its description. The array is not copied.

    axes: a letter for each index of the array, from x, y, z, t (time) and c (channels). It is
        "zyx" for NumPy's usual order, and "xyz" for nibabel's. If None, the array is indexed like
        the job's other array, or else as "yx" or "zyx".
    spacing: in millimetres along each axis of space, in the array's order; or one number for all.
    affine: in place of the spacing, the 4 x 4 matrix from the array's indices of space to
        millimetres towards the patient's right, front and head, as nibabel has it.
    time_step: in seconds.
    channel: the one channel to use. By default all are.
    names, colours: of labels, by their value. A colour is "#rrggbb".
    """

    def __init__(
        self,
        array: ArrayLike,
        axes: str | None = None,
        *,
        spacing: float | Sequence[float] | NDArray[Any] | None = None,
        affine: ArrayLike | None = None,
        time_step: float | None = None,
        channel: int | None = None,
        names: Mapping[int, str] | None = None,
        colours: Mapping[int, str] | None = None,
    ) -> None:
        self.array = _checked_array(array)
        self.axes = None if axes is None else checked_axes(axes)
        if axes is not None and len(axes) != self.array.ndim:
            raise Refused(f"axes={axes!r} does not fit an array of shape {self.array.shape}")
        if spacing is not None and affine is not None:
            raise Refused("give a spacing or an affine, not both")
        rank = min(self.array.ndim, 3) if self.axes is None else len(space_of(self.axes))
        self.affine = None if affine is None else _checked_affine(affine)
        if self.affine is not None:
            spacing = np.linalg.norm(self.affine[:3, :rank], axis=0)
        self.spacing = None if spacing is None else _checked_spacing(spacing, rank)
        self.time_step = time_step
        self.channel = channel
        self.names = dict(names or {})
        self.colours = dict(colours or {})

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.array, dtype) if copy else np.asarray(self.array, dtype)

    def __repr__(self) -> str:
        return f"<Volume {self.array.shape} of {self.array.dtype}, axes {self.axes}>"


def space_of(axes: str) -> str:
    return "".join(axis for axis in axes if axis in "xyz")


def checked_axes(axes: str) -> str:
    letters = axes.lower() if isinstance(axes, str) else "?"
    if len(set(letters) & set("xyztc")) != len(letters) or len(space_of(letters)) < 2:
        raise Refused(
            f"axes={axes!r}: use each of x, y, z, t and c at most once, and two or more of x, y, z"
        )
    return letters


def _checked_array(given: ArrayLike) -> NDArray[Any]:
    if np.ma.isMaskedArray(given) and np.ma.is_masked(given):
        raise Refused("the array has masked values: choose what they are with .filled()")
    array = np.asarray(given)
    if array.dtype.kind not in "buif" or array.dtype.itemsize > 8:
        what = f"an array of {array.dtype}" if array.ndim else f"a {type(given).__name__}"
        raise Refused(f"{what} is no volume: give an array of integers or floats, or a path")
    if not 2 <= array.ndim <= 5 or array.size == 0:
        raise Refused(f"an array of shape {array.shape} is no volume")
    return array


def _checked_spacing(given: ArrayLike, rank: int) -> tuple[float, ...]:
    spacing = np.asarray(given, float)
    if spacing.shape not in ((), (rank,)) or not np.all(np.isfinite(spacing) & (spacing > 0)):
        raise Refused(f"the spacing must be one positive number, or {rank}")
    return tuple(np.broadcast_to(spacing, rank).tolist())


def _checked_affine(given: ArrayLike) -> NDArray[np.float64]:
    affine = np.array(given, float)
    is_sound = affine.shape == (4, 4) and np.isfinite(affine).all()
    if not is_sound or affine[3].tolist() != [0, 0, 0, 1] or np.linalg.det(affine[:3, :3]) == 0:
        raise Refused("the affine must be an invertible 4 x 4 matrix whose last row is 0, 0, 0, 1")
    return affine
