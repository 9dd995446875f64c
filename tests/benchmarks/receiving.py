"""Times DCMTK's storescu sending a series to tomoseg and to Orthanc, in turn, on loopback.

Each receiver starts empty, with its defaults, and syncs each instance before it answers. It needs
scripts/unpack-peers and the packages of tests/requirements.txt.
"""

import argparse
import contextlib
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from running import print_header, print_row
from servers import gateway_options, harness, peers, ready_server, store

# The AE title, port and processes of a receiver.
Receiver = tuple[str, int, list[int]]


@contextlib.contextmanager
def tomoseg(folder: Path) -> Iterator[Receiver]:
    with peers.reserved_port() as port, peers.reserved_port() as unused:
        options = gateway_options(folder, port, "TOMOSEG", unused)
        with ready_server(folder, *options, lanes=("pacs",)) as server:
            yield "TOMOSEG", port, harness.processes_of(server.data)


@contextlib.contextmanager
def orthanc(folder: Path) -> Iterator[Receiver]:
    with contextlib.ExitStack() as stack:
        port, http_port, unused = (stack.enter_context(peers.reserved_port()) for _ in range(3))
        server = peers.Orthanc(folder, port, http_port, unused)
        stack.callback(server.stop)
        yield "PACS", port, [server.process.pid]


def cpu_seconds(processes: list[int]) -> float:
    fields = (Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split() for pid in processes)
    return sum(int(row[11]) + int(row[12]) for row in fields) / os.sysconf("SC_CLK_TCK")


def send(receiver: Receiver, series: Path, nagle: bool) -> tuple[float, float]:
    """The sender's seconds, and the receiver's CPU seconds."""
    title, port, processes = receiver
    os.sync()
    start, cpu_start = time.perf_counter(), cpu_seconds(processes)
    store(series, "TOMOSEG", title, port, nagle=nagle)
    return time.perf_counter() - start, cpu_seconds(processes) - cpu_start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", type=Path, help="a folder, uncompressed or in lossless JPEG-LS")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--nagle", action="store_true", help="send with Nagle's algorithm on")
    arguments = parser.parse_args()

    times: dict[str, list[tuple[float, float]]] = {}
    for _ in range(arguments.rounds):
        for start in (tomoseg, orthanc):
            with tempfile.TemporaryDirectory() as folder, start(Path(folder)) as receiver:
                pair = send(receiver, arguments.series, arguments.nagle)
                times.setdefault(start.__name__, []).append(pair)
    print_header("Receiver", ["Median s", "Least s", "Most s", "Receiver's CPU s"])
    for name, pairs in times.items():
        wall, cpu = zip(*pairs, strict=True)
        figures = (median(wall), min(wall), max(wall), median(cpu))
        print_row(name, [f"{figure:.2f}" for figure in figures])


if __name__ == "__main__":
    main()
