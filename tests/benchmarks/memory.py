"""The memory of processes and devices, in MB."""

import contextlib
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path


def _status_mb(process: int, field: str) -> float:
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def peak_mb(process: int) -> float:
    """The most resident memory that it has had since `reset_peak`."""
    return _status_mb(process, "VmHWM")


def reset_peak(process: int) -> float:
    """Returns what it has now."""
    Path(f"/proc/{process}/clear_refs").write_text("5")
    return peak_mb(process)


@contextlib.contextmanager
def sampling_heaps(processes: list[int], samples: list[float]) -> Iterator[None]:
    """Adds what they hold together that the system could not drop, as it can mapped files."""
    done = threading.Event()

    def sample() -> None:
        with contextlib.suppress(OSError, ValueError):  # A worker has died, and its job says why.
            while not done.wait(0.02):
                samples.append(sum(_status_mb(process, "RssAnon") for process in processes))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield
    finally:
        done.set()
        sampler.join()


@contextlib.contextmanager
def sampling_devices(samples: list[float]) -> Iterator[None]:
    """Adds what each GPU has in use, which includes its idle worker's."""
    query = ["--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=20"]
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(["nvidia-smi", *query], stdout=log) as sampler:
            try:
                yield
            finally:
                sampler.terminate()
        log.seek(0)
        samples += [int(word) * 2**20 / 1e6 for word in log.read().split() if word.isdigit()]
