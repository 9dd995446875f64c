"""Clients run jobs while the cluster breaks; docs/security.md has the long form's command."""

import collections
import contextlib
import itertools
import os
import queue
import random
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import pytest
from callers import WALKS, Caller, Code, digest_of, tiny_case
from faults import OWNERS, FragileCluster, SmallDisk
from harness import eventually
from postgres import Postgres

JOBS = int(os.environ.get("TOMOSEG_FAULT_JOBS", "100"))
SEED = int(os.environ.get("TOMOSEG_FAULT_SEED", "0"))
CLIENTS = 32
CASES = 8
JOBS_PER_FAULT = 10
# CANCELLED comes from a server that stops, and RESOURCE_EXHAUSTED from a full disk.
PASSING = {Code.UNAVAILABLE, Code.ABORTED, Code.CANCELLED, Code.RESOURCE_EXHAUSTED}
CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 200),
]


class Client:
    """Recovers as docs/api.md says, and turns to the other replica with each call."""

    def __init__(self, stack, cluster, owner, deadline):
        channels = [
            grpc.insecure_channel(each.address, CHANNEL_OPTIONS) for each in cluster.proxies
        ]
        self.replicas = itertools.cycle(
            [Caller(stack.enter_context(c), owner, timeout=300) for c in channels]
        )
        self.deadline = deadline
        self.met = collections.Counter()
        self.ended = []

    def call(self, method, *arguments, **options):
        while True:
            try:
                return method(next(self.replicas), *arguments, **options)
            except grpc.RpcError as error:
                if error.code() not in PASSING or time.monotonic() > self.deadline:
                    raise
                self.met[error.code().name] += 1
                time.sleep(0.2)

    def _send(self, caller, data):
        status = caller.status(digest_of(data))
        self.met["resumed uploads"] += status.stored_bytes > 0 and not status.complete
        assert status.complete or caller.upload(data, start=status.stored_bytes).complete

    def run(self, number):
        """The labels. Each job has its own image, of several chunks."""
        files = tiny_case(number % CASES, comment="\n# ".join([f"{number:>250}"] * 300))
        for data in files.values():
            self.call(self._send, data)
        job_id = self.call(Caller.create, files, seeded=WALKS, request_id=str(number)).id
        job = self.call(Caller.finish, job_id)
        self.ended.append(job)
        return self.call(Caller.download, job.outputs[0].blob.digest)

    def work(self, numbers, expected):
        for number in iter(numbers.get, None):
            assert self.run(number) == expected[number % CASES], number


def break_while_working(cluster, clients, expected):
    """Returns the usage of the servers that are never killed, after each round of all faults."""
    numbers, usage = queue.Queue(), []

    def submit(batch):
        for number in batch:
            numbers.put(number)

    with ThreadPoolExecutor(CLIENTS) as pool:
        working = [pool.submit(client.work, numbers, expected) for client in clients]
        try:
            faults = []
            for first in range(0, JOBS, JOBS_PER_FAULT):
                faults = faults or cluster.random.sample(cluster.faults, len(cluster.faults))
                # Some jobs are under way when the fault comes, and the others begin during it.
                batch = range(first, min(first + JOBS_PER_FAULT, JOBS))
                submit(batch[::2])
                time.sleep(cluster.random.uniform(0, 0.15))
                cluster.suffer(faults.pop(), meanwhile=partial(submit, batch[1::2]))
                while numbers.qsize() > CLIENTS and not any(each.done() for each in working):
                    time.sleep(0.05)
                if any(each.done() for each in working):
                    break
                if not faults:
                    usage.append(cluster.usage())
        finally:
            for _ in clients:
                numbers.put(None)
    for each in working:
        each.result()
    return usage


def check_nothing_is_left(cluster):
    assert not any((cluster.data / "blobs").iterdir())
    assert cluster.postgres.sql(cluster.url, "SELECT count(*) FROM owners WHERE bytes != 0") == "0"
    # What a killed process could not remove is left to the sweep, which a replica starts with.
    for upload in (cluster.data / "uploads").iterdir():
        os.utime(upload, (0, 0))
    cluster.apis[1].stop()
    cluster.apis[1].start()
    folders = [cluster.data / name for name in ("uploads", "trash", "scratch", "caches")]
    eventually(lambda: not any(any(folder.iterdir()) for folder in folders))


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


def test_every_acknowledged_job_ends_once_with_the_undisturbed_labels(stack, tmp_path):
    disk = stack.enter_context(contextlib.closing(SmallDisk(tmp_path / "disk", 32 + JOBS // 8)))
    if not disk.is_mounted:
        pytest.skip("this user cannot mount a tmpfs in a namespace of its own")
    postgres = stack.enter_context(contextlib.closing(Postgres()))
    cluster = FragileCluster(tmp_path, postgres, disk, random.Random(SEED))
    stack.callback(cluster.close)
    cluster.start()
    deadline = time.monotonic() + 240 + JOBS
    calm = Client(stack, cluster, OWNERS[0], deadline)
    expected = [calm.run(case - CASES) for case in range(CASES)]
    assert len(set(expected)) == CASES
    files_before = [files for _, files in cluster.usage()]

    with contextlib.ExitStack() as connections:
        owners = itertools.islice(itertools.cycle(OWNERS), CLIENTS)
        clients = [Client(connections, cluster, owner, deadline) for owner in owners]
        usage = break_while_working(cluster, clients, expected)
    ended = {job.id: job for client in [calm, *clients] for job in client.ended}
    assert len(ended) == CASES + JOBS

    # A job that had run again since its client saw it end would differ in its times.
    for owner in OWNERS:
        caller = Caller(cluster.apis[0].channel, owner)
        while listed := caller.list():
            for job in listed:
                assert caller.get(job.id) == ended.pop(job.id)
                caller.delete(job.id)
    assert not ended
    check_nothing_is_left(cluster)

    # The pool of connections to the database may have filled.
    eventually(
        lambda: all(
            now <= before + 10
            for (_, now), before in zip(cluster.usage(), files_before, strict=True)
        )
    )
    usage.append(cluster.usage())
    print("\nMet:", dict(sum((client.met for client in clients), collections.Counter())))
    for name, samples in zip(["API replica", "Worker node"], zip(*usage, strict=True), strict=True):
        print(f"{name}, MB/open files:", *(f"{mb:.0f}/{files}" for mb, files in samples))
        megabytes = [mb for mb, _ in samples]
        if "ASAN_OPTIONS" not in os.environ:  # It holds on to freed memory.
            assert megabytes[-1] < max(megabytes[: len(samples) // 2]) + 16
