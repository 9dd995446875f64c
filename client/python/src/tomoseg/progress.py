"""How far a call has come, and the bar that shows it."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .v1 import job_pb2

_STAGES = {
    job_pb2.Job.STAGE_FETCH: "fetching",
    job_pb2.Job.STAGE_DECODE: "decoding",
    job_pb2.Job.STAGE_SEGMENT: "segmenting",
    job_pb2.Job.STAGE_ENCODE: "encoding",
}


class Progress(NamedTuple):
    activity: str
    """uploading, queued, fetching, decoding, segmenting, encoding, downloading or reconnecting."""
    fraction: float
    """Of this activity, from 0 to 1."""
    seconds_left: float | None = None


OnProgress = Callable[[Progress], object]


def progress_of(job: job_pb2.Job) -> Progress:
    if job.state == job_pb2.Job.STATE_QUEUED:
        return Progress("queued", 0)
    left = job.seconds_left if job.HasField("seconds_left") else None
    return Progress(_STAGES.get(job.stage, "running"), job.progress, left)


class _Bar:
    CELLS = 30
    WIDTH = 64

    def __init__(self) -> None:
        self._shown = ""

    def show(self, now: Progress) -> None:
        cells = "#" * int(now.fraction * self.CELLS)
        left = "" if now.seconds_left is None else f", {now.seconds_left:.0f} s left"
        self.write(f"{now.activity:<12} [{cells:.<{self.CELLS}}] {now.fraction:.0%}{left}")

    def write(self, line: str) -> None:
        if line != self._shown:
            print(f"\r{line:<{self.WIDTH}}", end="" if line else "\r", file=sys.stderr, flush=True)
            self._shown = line


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextlib.contextmanager
def showing(choice: bool | OnProgress | None) -> Iterator[OnProgress]:
    """The function that receives progress, for a value of `Client(progress=...)`."""
    if callable(choice):
        yield choice
    elif choice or (choice is None and _is_watched()):
        bar = _Bar()
        try:
            yield bar.show
        finally:
            bar.write("")
    else:
        yield lambda _: None
