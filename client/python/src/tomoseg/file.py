"""Inputs that the server reads: files, and series in a PACS."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from numpy.typing import DTypeLike

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class File:
    """A file, folder or zip, with what it does not say itself. A plain path does otherwise."""

    path: StrPath
    _: KW_ONLY
    channel: int | None = None
    """The one channel to use, counting from 0. By default all are."""
    dataset: str = ""
    """The path of the array in an HDF5 file that holds several."""
    segments: Sequence[str] | Sequence[int] = ()
    """Those to read: by name from a Slicer segmentation, or by number from a DICOM SEG."""
    spacing_xyz: Sequence[float] = ()
    """In millimetres. It replaces the file's geometry."""
    names: Mapping[int, str] = field(default_factory=dict)
    colours: Mapping[int, str] = field(default_factory=dict)
    """Of labels, by their value; a colour is "#rrggbb". They replace the file's."""

    series: str = ""
    """The UID of the DICOM series, if there are several."""
    acquisition: int | None = None
    fill_gaps: bool = False
    """Interpolates across missing DICOM slices."""

    size_xyz: Sequence[int] = ()
    """Of a file of bare voxels, in which x varies fastest. A fourth number counts time points."""
    dtype: DTypeLike | None = None
    """Of bare voxels, such as "uint16", or ">u2" if they are big-endian."""
    header_bytes: int = 0
    channels: int = 1


@dataclass(frozen=True)
class Pacs:
    """A series that the server fetches from one of its configured peers, as the image of a job."""

    peer: str
    series_uid: str
    study_uid: str = ""
    _: KW_ONLY
    keep_results: bool = False
    """Otherwise they are sent back to the peer."""
