"""Times the refusal of input past each limit, and what quotas cost with 100,000 finished jobs.

The peak is the most that any of the server's processes has held so far. It needs the packages of
tests/requirements.txt.
"""

import contextlib
import re
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "end_to_end"))
import callers
import harness
import oversized

FINISHED_JOBS = 100_000


@contextlib.contextmanager
def serving() -> Iterator[tuple[Any, Any]]:
    with tempfile.TemporaryDirectory() as name:
        (tokens := Path(name) / "tokens").write_bytes(callers.tokens_for("ann"))
        server = harness.Server(Path(name), "--max-memory=1GB", f"--tokens={tokens}")
        try:
            caller = callers.Caller(server.channel, "ann")
            caller.run(callers.tiny_case(0), seeded=callers.WALKS)
            yield server, caller
        finally:
            server.stop()


def seconds(call: Callable[..., object], *arguments: object, **options: object) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def peak_mb(server: Any) -> float:
    texts = [Path(f"/proc/{pid}/status").read_text() for pid in harness.processes_of(server.data)]
    return max(int(kb) for text in texts for kb in re.findall(r"VmHWM:\s*(\d+)", text)) / 1024


def time_refusals() -> None:
    print("| Limit | Seconds | Peak MB |\n|---|---|---|")
    with serving() as (server, caller):
        print(f"| None: a tiny job | | {peak_mb(server):.0f} |")
        for limit, (call, _) in oversized.requests(caller).items():
            taken = seconds(callers.failure_of, call)
            print(f"| {limit} | {taken:.3f} | {peak_mb(server):.0f} |")


def add_finished_jobs(database: Path) -> None:
    """Each with a blob of its own."""
    rows = [(f"{number:064x}", time.time()) for number in range(FINISHED_JOBS)]
    with contextlib.closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.executemany(
            "INSERT INTO jobs (id, owner, kind, priority, format, state, stage, lane, created_at, "
            "changed_at) VALUES (?1, 'token:ann', 'seeded', 0, 0, 3, 3, 0, ?2, ?2)",
            rows,
        )
        connection.executemany(
            "INSERT INTO blobs (digest, owner, size, used_at) VALUES (?, 'token:ann', 1, ?)", rows
        )


def time_submissions() -> None:
    print("\n| Finished jobs | Upload and create, median ms |\n|---|---|")
    with serving() as (server, caller):
        for finished in 0, FINISHED_JOBS:
            if finished:
                add_finished_jobs(server.data / "tomoseg.db")
            images = [callers.tiny_case(finished + number)["image"] for number in range(1, 101)]
            times = [seconds(caller.submit, {"image": image}, inspect={}) for image in images]
            print(f"| {finished:,} | {1000 * median(times):.1f} |")


if __name__ == "__main__":
    time_refusals()
    time_submissions()
