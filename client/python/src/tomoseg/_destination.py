"""Where an output goes. It appears whole or not at all, and never in place of an input."""

import contextlib
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Literal

from .errors import Error, Refused
from .file import StrPath
from .v1 import spec_pb2 as spec

SliceFormat = Literal["tif", "png"]

# The first that fits counts.
ENDINGS = {
    ".nii.gz": spec.FORMAT_NIFTI_GZ,
    ".nii": spec.FORMAT_NIFTI,
    ".seg.nrrd": spec.FORMAT_SLICER_SEGMENTATION,
    ".nrrd": spec.FORMAT_NRRD,
    ".mha": spec.FORMAT_META_IMAGE,
    ".dcm": spec.FORMAT_DICOM,
    **dict.fromkeys([".ome.tif", ".ome.tiff", ".ome.btf"], spec.FORMAT_OME_TIFF),
    **dict.fromkeys([".tif", ".tiff"], spec.FORMAT_TIFF),
    ".btf": spec.FORMAT_BIG_TIFF,
    ".am": spec.FORMAT_AMIRA,
    **dict.fromkeys([".mrc", ".map", ".rec"], spec.FORMAT_MRC),
    **dict.fromkeys([".h5", ".hdf5"], spec.FORMAT_HDF5),
    ".raw": spec.FORMAT_RAW,
}
_SLICE_FORMATS = {"tif": spec.FORMAT_TIFF_SLICES, "png": spec.FORMAT_PNG_SLICES}
_SLICE_NAME = re.compile(r"slice_[0-9]{4,9}\.(tif|png)")


def replace(path: Path, successor: Path) -> None:
    if path.exists():
        shutil.copymode(path, successor)  # What replaces a private file stays private.
    successor.replace(path)


def unzip(path: Path, expected: re.Pattern[str]) -> list[str]:
    """Unpacks a zip from the server beside itself, unless it could then write elsewhere."""
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if not all(map(expected.fullmatch, names)):
            raise Error("the server's zip holds files that were not asked for")
        archive.extractall(path.parent)
    return names


class Destination:
    """A file, or a folder of slices if the path is a folder or ends in a slash."""

    def __init__(self, given: StrPath, inputs: Iterable[Path], slices: SliceFormat = "tif") -> None:
        self._name = os.fspath(given)
        self._slices = slices
        self._path = path = Path(given).expanduser().resolve()
        self.is_folder = self._name.endswith(("/", os.sep)) or path.is_dir()
        self._workplace = path if path.is_dir() else path.parent
        if not self._name:
            raise Refused("the output's path is empty")
        if path.exists() and not (path.is_dir() if self.is_folder else path.is_file()):
            raise self.refusal(f"it is not a {'folder' if self.is_folder else 'file'}")
        if not self._workplace.is_dir():
            raise self.refusal("its folder does not exist")
        if not os.access(self._workplace, os.W_OK):
            raise self.refusal("its folder cannot be written to")
        for each in filter(Path.exists, inputs if path.exists() else ()):
            if path.samefile(each):
                raise self.refusal("it is an input, which would be lost")
            if path.samefile(each.parent):
                raise self.refusal("it holds an input: write the slices to a folder of their own")

    def refusal(self, cause: str) -> Refused:
        return Refused(f"{self._name}: {cause}")

    @property
    def format(self) -> spec.Format:
        """Of a volume that goes here."""
        name = self._name.lower()
        if self.is_folder or name.endswith(".zip"):
            if self._slices not in _SLICE_FORMATS:
                raise Refused(f"slices is 'tif' or 'png', not {self._slices!r}")
            return _SLICE_FORMATS[self._slices]
        for ending, found in ENDINGS.items():
            if name.endswith(ending):
                return found
        if name.endswith((".stl", ".ply")):
            raise self.refusal("it is a mesh, which Client.surfaces writes")
        raise self.refusal(f"the ending chooses the format: use {', '.join(ENDINGS)}, .zip or /")

    @contextlib.contextmanager
    def writing(self) -> Iterator[BinaryIO]:
        """Takes the file; for a folder, a zip of its slices."""
        with tempfile.TemporaryDirectory(prefix=".tomoseg-", dir=self._workplace) as folder:
            pending = Path(folder, "pending")
            with pending.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            self._commit(pending)

    def _commit(self, pending: Path) -> None:
        if not self.is_folder:
            return replace(self._path, pending)
        # The slices of an earlier result go, since it may have had more. Other files stay.
        names = unzip(pending, _SLICE_NAME)
        self._path.mkdir(exist_ok=True)
        for earlier in self._path.iterdir():
            if _SLICE_NAME.fullmatch(earlier.name):
                earlier.unlink()
        for name in names:
            (pending.parent / name).replace(self._path / name)
