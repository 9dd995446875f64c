"""The images of nibabel and SimpleITK as volumes. Neither library is needed otherwise."""

import sys
from typing import Any

import numpy as np

from ._raw import RAS_LPS
from .errors import Refused
from .volume import Volume

_MILLIMETRES = {"meter": 1e3, "micron": 1e-3}
_SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}


def _is_nibabel(given: Any) -> bool:
    return hasattr(given, "dataobj") and hasattr(given, "affine")


def _units_of(image: Any) -> tuple[str, str]:
    read = getattr(getattr(image, "header", None), "get_xyzt_units", None)
    return read() if read else ("unknown", "unknown")


def _from_nibabel(image: Any, beside: Any) -> Volume:
    array = np.asanyarray(image.dataobj)
    if array.ndim > 4:
        raise Refused("the nibabel image has over four axes: give its array as a Volume with axes")
    space, time = _units_of(image)
    # Many programs copy an image's numbers to its labels, and drop or invent the unit.
    if _is_nibabel(beside) and np.array_equal(image.affine, beside.affine):
        space = _units_of(beside)[0]
    affine = image.affine
    if affine is not None:
        affine = np.diag([*[_MILLIMETRES.get(space, 1.0)] * 3, 1.0]) @ affine
    has_step = array.ndim == 4 and time in _SECONDS
    step = float(image.header.get_zooms()[3]) * _SECONDS[time] if has_step else None
    return Volume(array, "xyzt"[: array.ndim], affine=affine, time_step=step)


def _from_simple_itk(image: Any) -> Volume:
    rank = image.GetDimension()
    space = min(rank, 3)
    steps = np.reshape(image.GetDirection(), (rank, rank)) * image.GetSpacing()
    affine = np.eye(4)
    affine[:space, :space] = steps[:space, :space][:, ::-1]
    affine[:space, 3] = image.GetOrigin()[:space]
    axes = "tzyx"[-rank:] + ("c" if image.GetNumberOfComponentsPerPixel() > 1 else "")
    # A view would dangle once the image is gone.
    array = sys.modules["SimpleITK"].GetArrayFromImage(image)
    return Volume(array, axes, affine=RAS_LPS @ affine)


def as_volume(given: Any, beside: Any = None) -> Volume:
    """If `given` is labels, `beside` is their image."""
    if isinstance(given, Volume):
        return given
    if isinstance(labels := getattr(given, "volume", None), Volume):
        return labels  # Of a Result.
    if _is_nibabel(given):
        return _from_nibabel(given, beside)
    if hasattr(given, "GetNumberOfComponentsPerPixel"):
        return _from_simple_itk(given)
    return Volume(given)
