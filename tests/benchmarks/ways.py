"""Ways to run a workload: the command, the Python client, and fetches or pushes of a PACS."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import tomoseg
from cases import Labels
from memory import peak_mb, reset_peak
from running import run
from series import write_series
from servers import gateway_options, peers, store
from tomoseg.v1.pacs_pb2 import Delivery
from workloads import Workload

_FLAGS = {"start": "from", "end": "to", "seeds_as": "seeds-as"}


@dataclass
class Outcome:
    """Times are by the wall clock, as the job's own are."""

    job: str
    start: float
    end: float
    labels: Callable[[], Any]
    """Called once the memory has been measured. It gives an array, or nibabel's proxy for one."""
    client_mb: float | None = None
    arrival: float | None = None
    """When the server had the image, if that is not when the job was created."""


@dataclass
class Setting:
    client: tomoseg.Client
    folder: Path
    device: str


def seconds_of(timestamp: Any) -> float:
    return float(timestamp.ToNanoseconds() / 1e9)


def command(setting: Setting, work: Workload, earlier: str | None) -> Outcome:
    """From the case's files to a .nii.gz."""
    inputs = [earlier or work.image, *filter(None, [work.labels])]
    options = [f"--{_FLAGS.get(name, name)}={value}" for name, value in work.options.items()]
    options += [f"--server={setting.client.address}", f"--device={setting.device}"]
    start = time.time()
    done = run(setting.folder, work.command, *inputs, *options)
    proxy = nib.Nifti1Image.from_filename(done.output).dataobj
    return Outcome(done.report["job"], start, start + done.seconds, lambda: proxy, done.peak_mb)


def _in_memory(path: Path) -> nib.Nifti1Image:
    lazy = nib.Nifti1Image.from_filename(path, mmap=False)
    return nib.Nifti1Image(np.asanyarray(lazy.dataobj), lazy.affine, lazy.header)


def python(setting: Setting, work: Workload, earlier: str | None) -> Outcome:
    """From arrays in memory to an array in memory."""
    inputs = [earlier or _in_memory(work.image), *map(_in_memory, filter(None, [work.labels]))]
    held_mb, start = reset_peak(os.getpid()), time.time()
    result = getattr(setting.client, work.command)(*inputs, device=setting.device, **work.options)
    end, client_mb = time.time(), peak_mb(os.getpid()) - held_mb
    return Outcome(result.id, start, end, lambda: result.labels, client_mb)


class Site:
    """An Orthanc that holds a case's image as a series."""

    def __init__(self, stack: contextlib.ExitStack, image: Path, folder: Path) -> None:
        self.port, http_port, self.gateway_port = (
            stack.enter_context(peers.reserved_port()) for _ in range(3)
        )
        stack.callback(peers.Orthanc(folder, self.port, http_port, self.gateway_port).stop)
        self.series = folder / "series"
        self.uids = write_series(image, self.series)
        store(self.series, "TOMOSEG", "PACS", self.port)

    def server_options(self, folder: Path) -> list[str | Path]:
        return gateway_options(folder, self.gateway_port, "PACS", self.port, "quiet-seconds = 0.5")

    def fetch(self, setting: Setting, work: Workload, earlier: str | None) -> Outcome:
        """From a request that names the series until the PACS has the SEG.

        A correction's SEG goes to the caller, since no PACS is named in it.
        """
        inputs = [earlier or tomoseg.Pacs("main", *self.uids), *filter(None, [work.labels])]
        options = work.options | {"device": setting.device, "output": setting.folder / "seg.dcm"}
        arrivals = []

        def note(now: tomoseg.Progress) -> None:
            if now.activity not in ("uploading", "queued", "fetching"):
                arrivals.append(time.time())

        with tomoseg.Client(setting.client.address, progress=note) as client:
            start = time.time()
            job = getattr(client.submit, work.command)(*inputs, **options)
            job.result()
            end = time.time() if earlier else self._delivered(job)
        outcome = Outcome(job.id, start, end, lambda: self._labels(setting, work, job.id))
        outcome.arrival = (
            None if earlier else min(arrivals[0], seconds_of(job.snapshot.finish_time))
        )
        return outcome

    def push(self, setting: Setting, work: Workload, _: str | None) -> Outcome:
        """From storescu's start until the PACS has the SEG. The quiet time counts as queueing."""
        start = time.time()
        store(self.series, "PACS", "TOMOSEG", self.gateway_port)
        arrival = time.time()
        for _poll in _polling():
            if jobs := setting.client.jobs():
                break
        jobs[0].wait()
        end = self._delivered(jobs[0])
        return Outcome(
            jobs[0].id, start, end, lambda: self._labels(setting, work, jobs[0].id), arrival=arrival
        )

    def _delivered(self, job: tomoseg.Job) -> float:
        for _ in _polling():
            job.status()
            if (delivery := job.snapshot.pacs.delivery).state == Delivery.STATE_DELIVERED:
                break
            if delivery.error or delivery.state != Delivery.STATE_PENDING:
                raise SystemExit(f"the SEG was not delivered: {delivery.error}")
        return seconds_of(delivery.finish_time)

    def _labels(self, setting: Setting, work: Workload, job: str) -> Labels:
        """The SEG, on the grid of the case's image."""
        setting.client.job(job).wait().save(seg := setting.folder / "seg.dcm")
        volume = setting.client.read(seg, "xyz", reference=self.series)
        assert volume.affine is not None
        # A series' slices rise along their normal, and the image's may fall.
        ours = np.asarray(nib.Nifti1Image.from_filename(work.image).affine)
        step = 1 if volume.affine[:3, 2] @ ours[:3, 2] > 0 else -1
        return volume.array[:, :, ::step]


def _polling() -> Iterator[None]:
    for _ in range(1200):
        yield
        time.sleep(0.05)
    raise SystemExit("the gateway did not act within a minute")
