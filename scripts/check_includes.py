"""Checks that includes point one way, as docs/architecture.md says. Takes the files to check."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A file belongs to the longest of these that its path begins with. It may include those of its own
# part and of any later row.
ROWS = [
    ["examples/", "tests/"],
    ["client/cli/"],
    ["client/", "server/"],
    ["server/rpc/", "server/pacs/gateway/"],
    ["server/pacs/", "server/worker/"],
    ["server/metrics/", "server/supervisor/"],
    ["server/access/", "server/jobs/"],
    ["server/store/"],
    ["tomoseg/"],  # What proto/ generates.
    ["gpu/", "engine/cpu/"],
    ["engine/methods/"],
    ["engine/fusion/"],
    ["engine/walk/", "engine/shape/", "engine/vertebra/"],
    ["engine/io/"],
    ["engine/dicom/"],
    ["engine/io/archive."],  # Zips hold DICOM or slices.
    ["engine/dicom/signature."],
    ["engine/cleanup/", "engine/surfaces/"],
    ["engine/seeds/"],
    ["engine/ops/"],
    ["engine/cpu/executor."],  # Also runs the loops that are always on the host.
    ["engine/core/"],
    ["base/"],
]

# Headers that match a pattern may be included only from these folders, and by tests.
CONFINED = {
    r"(engine|gpu)/": ("engine/", "gpu/", "server/"),
    r"server/": ("server/",),
    r"grpc|google/protobuf/": ("client/", "server/", "examples/"),
    r"cuda|cudnn|cub/|thrust/": ("gpu/",),
}

ROW_OF = {part: number for number, row in enumerate(ROWS) for part in row}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')


def part_of(path: str) -> str | None:
    return max(filter(path.startswith, ROW_OF), key=len, default=None)


def faults_in(path: str) -> Iterator[str]:
    part = part_of(path)
    if part is None:
        yield f"{path}: its folder needs a row in scripts/check_includes.py"
        return
    for number, line in enumerate(Path(path).read_text().splitlines(), start=1):
        if part == "tests/" or not (include := INCLUDE.match(line)):
            continue
        header = include[1]
        other = part_of(header)
        points_up = other is not None and other != part and ROW_OF[other] <= ROW_OF[part]
        strays = any(
            re.match(pattern, header) and not path.startswith(folders)
            for pattern, folders in CONFINED.items()
        )
        if points_up or strays or ".." in header.split("/"):
            yield f"{path}:{number}: {part} may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sys.argv[1:] for fault in faults_in(path)) or None)
