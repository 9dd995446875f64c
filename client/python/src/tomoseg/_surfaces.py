"""Where surfaces go: into a zip, into a folder, or under the name of a mesh."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from ._destination import Destination, replace, unzip
from .file import StrPath
from .v1.spec_pb2 import SurfaceOptions

MeshFormat = Literal["stl", "ply"]

_FORMATS = {"stl": SurfaceOptions.FORMAT_STL, "ply": SurfaceOptions.FORMAT_PLY}
_MESH_NAME = re.compile(r"t?[0-9]+[^\x00-\x2f\x7f:\\]{0,99}\.(stl|ply)")


class SurfaceDestination(Destination):
    """Takes the output "surfaces". A path that is neither a zip nor a mesh is a folder."""

    def __init__(self, given: StrPath, inputs: Iterable[Path]) -> None:
        name = os.fspath(given)
        if not name or name.lower().endswith((".zip", ".stl", ".ply")):
            super().__init__(name, inputs)
        else:
            super().__init__(name.rstrip("/") + "/", ())  # Meshes may lie beside the inputs.
        self._ending = "" if self.is_folder else name.lower()[-3:]
        self.written: list[Path] = []

    def options(self, wanted: MeshFormat | None) -> SurfaceOptions:
        by_ending = self._ending if self._ending in _FORMATS else None
        chosen = wanted or by_ending or "stl"
        if chosen not in _FORMATS:
            raise self.refusal(f"the format is 'stl' or 'ply', not {chosen!r}")
        if by_ending not in (None, chosen):
            raise self.refusal(f"its ending is not that of the format {chosen!r}")
        return SurfaceOptions(format=_FORMATS[chosen])

    def _commit(self, pending: Path) -> None:
        if self._ending == "zip":
            self.written = [self._path]
            return replace(self._path, pending)
        names = unzip(pending, _MESH_NAME)
        if self.is_folder:
            self._path.mkdir(exist_ok=True)
            self.written = [self._path / name for name in names]
        elif not names:
            raise self.refusal("there is no surface, since no voxel has a label")
        elif not names[0].endswith(self._ending):
            raise self.refusal(f"the job made its surfaces as {Path(names[0]).suffix}")
        elif len(names) == 1:
            self.written = [self._path]
        else:
            self.written = [self._path.with_name(f"{self._path.stem}_{name}") for name in names]
        for path, name in zip(self.written, names, strict=True):
            replace(path, pending.parent / name)
