"""Quotas through the API. tests/server/access/ has them across connections to one store."""

from pathlib import Path

import pytest
from callers import (
    ENDLESS,
    WALKS,
    Caller,
    Code,
    audit_log,
    digest_of,
    failure_of,
    tiny_case,
    tokens_for,
)
from harness import eventually


@pytest.fixture
def start_with(start_server):
    def start(*options):
        Path("tokens").write_bytes(tokens_for("ann", "bob"))
        server = start_server("--tokens=tokens", *options)
        return server, Caller(server.channel, "ann"), Caller(server.channel, "bob")

    return start


def exhausted(call, *arguments, **options):
    code, message = failure_of(call, *arguments, **options)
    assert code == Code.RESOURCE_EXHAUSTED
    return message


def test_stored_bytes_include_unfinished_uploads(start_with):
    server, ann, bob = start_with("--quota-size=100kB", "--quota-size=token:bob=200kB")
    first, second = b"a" * 60_000, b"b" * 60_000
    end_stream = ann.hold_upload(first, 10_000)
    eventually(lambda: ann.status(digest_of(first)).stored_bytes)
    assert "unfinished uploads 60000" in exhausted(ann.upload, second)
    end_stream()
    assert ann.upload(second, stop=50_000).stored_bytes == 50_000
    assert "unfinished uploads 50000" in exhausted(ann.upload, first, start=10_000)
    assert ann.upload(second, start=50_000).complete
    assert "files take 60000" in exhausted(ann.run, {"image": b"c" * 30_001}, inspect={})
    assert "files take 60000" in exhausted(ann.upload, b"c" * 30_001)
    assert len(list((server.data / "uploads").iterdir())) == 1
    assert ann.upload(b"c" * 30_000).complete
    assert bob.upload(first).complete and bob.upload(second).complete

    ann.delete(ann.create({"image": second}, inspect={}).id)
    assert ann.upload(first, start=10_000).complete
    assert server.metrics()['tomoseg_calls_denied_total{cause="quota_size"}'] == 4
    assert [e["who"] for e in audit_log(server.data) if e["action"] == "denied"] == [
        "token:ann"
    ] * 4


def test_results_are_stored_past_the_quota_and_then_stop_new_jobs(start_with):
    files = tiny_case(0)
    _, ann, _ = start_with(f"--quota-size={sum(map(len, files.values()))}")
    job = ann.run(files, seeded=WALKS)
    assert "past your quota" in exhausted(ann.create, files, seeded=WALKS)
    ann.delete(job.id)
    ann.run(files, seeded=WALKS)


def test_unfinished_jobs(start_with):
    server, ann, bob = start_with("--quota-jobs=2")
    files = tiny_case(0)
    first, _ = (ann.submit(files, seeded=ENDLESS, request_id=name) for name in "ab")
    assert "2 unfinished jobs" in exhausted(ann.run, tiny_case(1), seeded=WALKS)
    assert len(list((server.data / "blobs").iterdir())) == 2
    assert ann.create(files, seeded=ENDLESS, request_id="a").id == first.id
    bob.submit(files, seeded=ENDLESS)
    ann.cancel(first.id)
    ann.create(files, seeded=ENDLESS)


def test_open_streams(start_with):
    server, ann, bob = start_with("--quota-streams=2", "--max-streams=3")
    contents = [b"first", b"second", b"third"]
    ends = [each.hold_upload(data, 1) for each, data in zip([ann, ann, bob], contents, strict=True)]
    eventually(lambda: server.metrics()["tomoseg_open_streams"] == 3)
    assert "your quota of 2 open streams" in exhausted(ann.upload, b"more")
    assert "its limit of 3 open streams" in exhausted(bob.upload, b"more")
    assert ann.list() == []
    for end in ends:
        end()
    assert ann.upload(b"more").complete
    assert server.metrics()["tomoseg_open_streams"] == 0
