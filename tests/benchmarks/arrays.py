"""Times an array on its way to a server on loopback and back, through the Python client.

Going up counts from the call until the server has the array on disk and has accepted the job;
coming down, from the first chunk until the array is returned. Memory is this process's peak beyond
the array that it gave or got. The server's data lies in TMPDIR, whose own speed is the last line.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import tomoseg
from memory import peak_mb, reset_peak
from numpy.typing import NDArray
from running import print_figures, print_header
from servers import ready_server

COLUMNS = {
    "Up MB/s": ".0f",
    "Down MB/s": ".0f",
    "Up: MB per CPU s": ".0f",
    "Down: MB per CPU s": ".0f",
    "Up: extra copies": ".2f",
    "Down: extra copies": ".2f",
}


class Mark(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of the client."""
    peak_mb: float
    held_mb: float


def mark() -> Mark:
    return Mark(
        time.perf_counter(), time.process_time(), peak_mb(os.getpid()), reset_peak(os.getpid())
    )


def round_trip(address: str, array: NDArray[Any]) -> dict[str, float]:
    marks: list[Mark] = []

    def note(now: tomoseg.Progress) -> None:
        if len(marks) == 1 and now.activity != "uploading":
            marks.append(mark())
        if len(marks) == 2 and now.activity == "downloading":
            marks.append(mark())

    with tomoseg.Client(address, progress=note) as client:
        marks.append(mark())
        back = client.read(array)
        marks.append(mark())
    if not np.array_equal(back.array[::7], array[::7]):
        raise SystemExit("the array came back changed")
    size_mb, figures = array.nbytes / 1e6, {}
    for way, (start, end), own_copies in ("Up", marks[:2], 0), ("Down", marks[2:], 1):
        figures[f"{way} MB/s"] = size_mb / (end.seconds - start.seconds)
        figures[f"{way}: MB per CPU s"] = size_mb / (end.cpu_seconds - start.cpu_seconds)
        figures[f"{way}: extra copies"] = (end.peak_mb - start.held_mb) / size_mb - own_copies
    return figures


def disk_mb_per_second(array: NDArray[Any]) -> float:
    with tempfile.TemporaryFile() as file:
        start = time.perf_counter()
        file.write(array.data)
        os.fsync(file.fileno())
        return array.nbytes / 1e6 / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    shape = (arguments.megabytes // 2, 1000, 1000)
    array = np.random.default_rng(0).integers(0, 65536, shape, np.uint16)
    layouts = {
        "C order": array,
        "Fortran order": array.reshape(shape[::-1]).T,
        "Cropped": array[:, 10:-10, 10:-10],
    }
    print_header("Array", list(COLUMNS))
    with tempfile.TemporaryDirectory() as folder, ready_server(Path(folder)) as server:
        for name, view in layouts.items():
            # Each conversion's job is deleted with its blobs, so the next upload is whole again.
            rounds = [round_trip(server.address, view) for _ in range(arguments.rounds)]
            print_figures(name, {c: median(each[c] for each in rounds) for c in COLUMNS}, COLUMNS)
    disk = median(disk_mb_per_second(array) for _ in range(arguments.rounds))
    print(f"\nWriting and syncing the same bytes, with nothing else: {disk:.0f} MB/s")


if __name__ == "__main__":
    main()
