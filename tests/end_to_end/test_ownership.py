"""What one caller can learn of another's work, what deleting leaves, and the audit log."""

import signal
import stat
from pathlib import Path

import pytest
from api import Job, blobs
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
from drawn_ct import series
from harness import eventually
from peers import send


@pytest.fixture
def server(start_server):
    Path("tokens").write_bytes(tokens_for("ann", "bob"))
    return start_server("--tokens=tokens")


@pytest.fixture
def ann(server):
    return Caller(server.channel, "ann")


@pytest.fixture
def bob(server):
    return Caller(server.channel, "bob")


def user_files(server):
    folders = ["blobs", "uploads", "caches", "scratch"]
    return [path for folder in folders for path in (server.data / folder).iterdir()]


def test_anothers_jobs_and_blobs_look_like_those_that_do_not_exist(ann, bob):
    files, unsent = tiny_case(0), tiny_case(1)
    job = ann.finish(ann.submit(files, seeded=WALKS, request_id="one").id)
    own_seeds = {"seeds": unsent["seeds"]}
    bob.upload(unsent["seeds"])

    def correct(job_id):
        return bob.create(own_seeds, correct={"job": job_id})

    for call in bob.get, bob.finish, bob.cancel, bob.delete, correct:
        assert failure_of(call, job.id) == failure_of(call, "0" * 32)
        assert failure_of(call, job.id)[0] == Code.NOT_FOUND
    assert bob.list() == bob.list(page_token="1") == []

    for data in files["image"], ann.download(job.outputs[0].blob.digest), unsent["image"]:
        digest = digest_of(data)
        absent = (Code.NOT_FOUND, f"there is no blob {digest}")
        assert bob.status(digest) == blobs.BlobStatus()
        assert failure_of(bob.download, digest) == absent
        assert failure_of(bob.create, {"image": data}, convert={}) == absent
        assert bob.upload(data, stop=0) == blobs.BlobStatus()
        assert failure_of(bob.upload, data, start=len(data) - 1)[0] == Code.ABORTED

    assert bob.submit(files, seeded=WALKS, request_id="one").id != job.id
    assert ann.get(job.id) == job


def test_a_half_finished_upload_is_its_callers_alone(ann, bob):
    data = tiny_case(0)["image"]
    end_stream = ann.hold_upload(data, 1000)
    eventually(lambda: ann.status(digest_of(data)).stored_bytes == 1000)
    assert bob.status(digest_of(data)) == blobs.BlobStatus()
    assert failure_of(bob.upload, data, start=1000) == (Code.ABORTED, "the upload is at offset 0")
    assert bob.upload(data).complete
    assert end_stream() == blobs.BlobStatus(stored_bytes=1000)
    assert failure_of(ann.download, digest_of(data))[0] == Code.NOT_FOUND


def test_deleting_removes_what_only_that_job_used(server, ann, bob):
    files = tiny_case(0)
    first, bobs = (each.finish(each.submit(files, seeded=WALKS).id) for each in (ann, bob))
    other_seeds = {"seeds": tiny_case(1)["seeds"]}
    correction = ann.finish(ann.submit(other_seeds, correct={"job": first.id}).id)
    running = ann.submit(tiny_case(2), seeded=ENDLESS)
    eventually(lambda: ann.get(running.id).stage == Job.STAGE_SEGMENT)
    assert (server.data / "caches" / first.id).exists()
    modes = [stat.S_IMODE(path.stat().st_mode) for path in server.data.rglob("*")]
    assert not any(mode & 0o077 for mode in modes)

    ann.delete(first.id)
    assert not (server.data / "caches" / first.id).exists()
    assert not ann.status(digest_of(files["seeds"])).complete
    assert ann.download(digest_of(files["image"])) == files["image"]
    ann.delete(correction.id)
    ann.delete(running.id)
    assert bob.download(digest_of(files["image"])) == files["image"]
    assert bob.download(bobs.outputs[0].blob.digest)
    bob.delete(bobs.id)
    eventually(lambda: user_files(server) == [])


def test_operators_have_the_jobs_from_before_authentication(start_server):
    server = start_server()
    job = Caller(server.channel).run(tiny_case(0), seeded=WALKS)
    server.stop()
    Path("tokens").write_bytes(tokens_for("local", "ops"))
    Path("server.toml").write_text('tokens = "tokens"\noperator = ["token:ops", "cert:CN=a,O=b"]\n')
    server.options = ["--config=server.toml"]
    server.start()
    ops, namesake = Caller(server.channel, "ops"), Caller(server.channel, "local")
    assert namesake.list() == []
    namesake.run(tiny_case(1), seeded=WALKS)
    assert [each.id for each in ops.list()] == [job.id]
    ops.delete(job.id)
    assert audit_log(server.data)[-1]["who"] == "token:ops"


def test_the_audit_log_says_who_did_what(server, ann, bob):
    files = tiny_case(0)
    inputs = [digest_of(data) for data in files.values()]
    job = ann.run(files, seeded=WALKS, request_id='Doe^Jane"\n')
    outputs = [job.outputs[0].blob.digest]
    bob.upload(files["image"])
    bob.list(accession_number="Doe^Jane")
    failure_of(bob.delete, job.id)
    failure_of(bob.delete, "Doe^Jane")
    ann.delete(job.id)
    expired = bob.finish(bob.create({"image": files["image"]}, inspect={}).id)
    server.stop(signal.SIGKILL)
    server.options = [*server.options, "--keep-days=1e-9"]
    server.start()
    eventually(lambda: audit_log(server.data)[-1]["who"] == "retention")

    entries = audit_log(server.data)
    # A job may have ended by the time that its creation is answered.
    shown = [(e["who"], e["action"], e.get("job"), e.get("blobs")) for e in entries]
    assert list(dict.fromkeys(map(str, shown))) == [
        str(each)
        for each in [
            ("token:ann", "send", None, inputs),
            ("token:ann", "create", job.id, inputs),
            ("token:ann", "view", job.id, outputs),
            ("token:ann", "fetch", None, outputs),
            ("token:bob", "send", None, inputs[:1]),
            ("token:bob", "list", None, None),
            ("token:ann", "delete", job.id, None),
            ("token:bob", "create", expired.id, inputs[:1]),
            ("token:bob", "view", expired.id, None),
            ("retention", "delete", expired.id, None),
        ]
    ]
    assert "127.0.0.1" in entries[0]["address"] and "Doe" not in str(entries)
    assert [each["time"] for each in entries] == sorted(each["time"] for each in entries)


def test_a_pacs_is_open_only_to_named_callers_and_is_audited(site, archive, start_server):
    archive.holdings = ct = series()
    Path("tokens").write_bytes(tokens_for("ann", "bob", "ops"))
    top = 'tokens = "tokens"\nmay-fetch = ["token:bob"]\noperator = ["token:ops"]'
    site.configure(top=top, peer='fetch = "get"')
    server = start_server("--config=server.toml")
    ann, bob, ops = (Caller(server.channel, name) for name in ("ann", "bob", "ops"))
    source = {"peer": "main", "series_uid": ct[0].SeriesInstanceUID, "keep_results": True}
    assert failure_of(ann.create, inspect={}, pacs=source)[0] == Code.PERMISSION_DENIED
    fetched = bob.finish(bob.create(inspect={}, pacs=source).id)
    assert send(site.port, ct) == {0}
    eventually(lambda: archive.received)
    assert ann.list() == [] and [job.id for job in bob.list()] == [fetched.id]

    entries = [each for each in audit_log(server.data) if each.get("who") == "pacs:main"]
    assert sum(each["action"] == "send" for each in entries) == 2 * len(ct)
    pushed = {job.id for job in ops.list()}
    for action in "create", "fetch":
        assert set() < {each["job"] for each in entries if each["action"] == action} <= pushed
    assert ct[0].SeriesInstanceUID not in str(entries)
