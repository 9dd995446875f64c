"""The files that a path stands for."""

import os
import re
import stat
from pathlib import Path

from ._transfer import Source
from .errors import Refused
from .file import StrPath

_DATA_FILE = re.compile(rb"\s*(?:ElementDataFile\s*=|data ?file:)\s*(?:\./)?(.*\S)\s*", re.I)


def _source(path: Path, name: str = "") -> Source:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise Refused(f"{path}: it is not a file")
    return Source(path.absolute(), status.st_size, os.fsencode(name))


def _data_beside(header: Path) -> list[Source]:
    with header.open("rb") as file:
        lines = iter(lambda: file.readline(1000), b"")
        match = next(filter(None, map(_DATA_FILE.fullmatch, lines)), None)
    if match is None or match[1] == b"LOCAL":
        return []
    name = os.fsdecode(match[1])
    # A header from elsewhere must not be able to send away any file of the user's.
    if Path(name).name != name:
        raise Refused(f"{header}: its data file must be in the same folder")
    return [_source(header.parent / name)]


def _files_in(folder: Path) -> list[Source]:
    def fail(error: OSError) -> None:
        raise error

    paths = [Path(at, name) for at, _, names in os.walk(folder, onerror=fail) for name in names]
    if not paths:
        raise Refused(f"{folder}: the folder holds no files")
    sources = (_source(path, path.relative_to(folder).as_posix()) for path in paths)
    return sorted(sources, key=lambda source: source.name)


def sources_in(given: StrPath) -> list[Source]:
    """A file, a detached header with its data, or all that a folder holds."""
    if not os.fspath(given):
        raise Refused("a path is empty")  # It would stand for the current folder.
    path = Path(given).expanduser()
    try:
        if path.is_dir():
            return _files_in(path)
        is_header = path.suffix.lower() in (".mhd", ".nhdr")
        return [_source(path), *(_data_beside(path) if is_header else [])]
    except OSError as error:
        raise Refused(f"{error.filename}: {error.strerror}") from None
