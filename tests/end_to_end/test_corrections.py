"""`tomoseg correct`, against new jobs on the same seeds."""

import shutil

import numpy as np
import pytest
from api import get_job, job_services, jobs
from harness import ENDLESS, eventually, read, refusal, tomoseg, write
from phantoms import image_of, moving_balls, run, slices_of, two_balls

TRUTH = two_balls()
SEEDS = slices_of(TRUTH, 13, 17, 23, 27)
WALKS = ["--method", "walks", "--walks", "3", "--steps", "60"]


def seeded(seeds, *options):
    return run("seeded", write("i.nii", image_of(TRUTH)), write("s.nii", seeds), *options)


def correct(report, seeds, *options):
    return run("correct", report["job"], write("edited.nii", seeds), *options)


def relabelled():
    seeds = SEEDS.copy()
    seeds[20:23, 10:20, 17] = 1
    return seeds


def test_a_chain_of_corrections_across_private_servers_equals_new_jobs():
    first, report = seeded(SEEDS, *WALKS, "--uncertainty", "u.nii")
    assert f"tomoseg correct {report['job']}" in report["stderr"]
    first_job = report["job"]
    painted = np.count_nonzero(relabelled() != SEEDS)
    plane = TRUTH[:, :, 0].size
    edits = [
        (relabelled(), (0, painted, 0)),
        (relabelled() + slices_of(TRUTH, 20), (plane, 0, 0)),
        (slices_of(TRUTH, 13, 20, 23, 27), (0, 0, plane)),
    ]
    for seeds, changes in edits:
        earlier_job = report["job"]
        labels, report = correct(report, seeds, "--uncertainty", "u.nii")
        facts = report["correction"]
        assert facts["used_cache"] and facts["earlier_job"] == earlier_job
        assert (facts["seeds_added"], facts["seeds_relabelled"], facts["seeds_erased"]) == changes
        assert 0 < facts["recomputed_share"] < 0.5
        assert np.array_equal(labels, seeded(seeds, *WALKS, "--uncertainty", "fresh.nii")[0])
        assert np.array_equal(read("u.nii"), read("fresh.nii"))
    assert not np.array_equal(labels, first)
    tomoseg("jobs", "fetch", first_job, "-o", "first.nii")
    assert np.array_equal(read("first.nii"), first)


def test_settings_are_inherited_and_no_image_is_sent(server):
    options = ["--method", "walks", "--refine", "--smooth", "--roi", "1:47,2:,5:35", "--only", "1"]
    _, report = seeded(SEEDS, *options)
    chosen = [f"--{name}={report['parameters'][name]}" for name in ("walks", "steps")]
    seeds = SEEDS + slices_of(TRUTH, 20)
    before = server.metrics()["tomoseg_uploaded_bytes_total"]
    labels, _ = correct(report, seeds)
    assert server.metrics()["tomoseg_uploaded_bytes_total"] - before == seeds.size + 352
    assert np.array_equal(labels, seeded(seeds, *options, *chosen)[0])


@pytest.mark.parametrize("method", ["walks", "auto"])
def test_unchanged_seeds_give_the_earlier_labels(server, method):
    first, report = seeded(SEEDS, "--method", method)
    labels, again = correct(report, SEEDS.astype(np.uint16))
    assert np.array_equal(labels, first) and again["labels"] == report["labels"]
    assert "seeds are those of the earlier job" in again["stderr"]
    assert again["correction"]["recomputed_share"] == 0


@pytest.mark.parametrize("loss", ["removed", "too small", "off", "of another program"])
def test_without_its_cache_a_correction_gives_the_same_labels(start_server, loss):
    server = start_server("--cache-size", {"too small": "20kB", "off": "0"}.get(loss, "1GB"))
    _, report = seeded(SEEDS, *WALKS)
    cache = server.data / "caches" / report["job"]
    if loss == "removed":
        shutil.rmtree(cache)
    elif loss == "of another program":
        (cache / "stamp").write_text("another")
    else:
        eventually(lambda: not cache.exists())
    labels, report = correct(report, relabelled())
    assert "computed afresh" in report["stderr"] and not report["correction"]["used_cache"]
    assert np.array_equal(labels, seeded(relabelled(), *WALKS)[0])


def test_an_accepted_correction_outlives_the_earlier_job_and_takes_its_cache_along(server):
    _, report = seeded(SEEDS, *WALKS)
    blocker = tomoseg("seeded", "i.nii", "s.nii", "--method=walks", *ENDLESS, "--detach")
    blocker = blocker.stdout.strip()
    job = tomoseg("correct", report["job"], write("e.nii", relabelled()), "--detach").stdout.strip()
    for gone in (report["job"], blocker):
        tomoseg("jobs", "delete", gone)
    tomoseg("jobs", "fetch", job, "-o", "l.nii")
    assert get_job(server, job).kind == "correct"
    tomoseg("jobs", "delete", job)
    assert not any((server.data / "caches").iterdir())
    assert np.array_equal(read("l.nii"), seeded(relabelled(), *WALKS)[0])


def test_seeds_in_a_further_time_point_redo_only_those_nearest_to_it(server):
    truth = moving_balls(9)
    write("i.nii", image_of(truth))
    first, report = run("seeded", "i.nii", write("s.nii", SEEDS), "--from", 0)
    seeds = np.zeros_like(truth)
    seeds[..., 0], seeds[..., 8] = SEEDS, slices_of(truth[..., 8], 13, 17, 23, 27)
    labels, report = correct(report, seeds)
    assert report["correction"]["recomputed_share"] == pytest.approx(4 / 9)
    assert np.array_equal(labels[..., :5], first[..., :5])
    assert np.array_equal(labels, run("seeded", "i.nii", "edited.nii")[0])


def test_only_a_succeeded_seeded_job_can_be_corrected(server):
    _, report = seeded(SEEDS, *WALKS)

    def cause(job, seeds="s.nii"):
        return refusal("correct", job, seeds, "-o", "c.nii")

    assert "no such job" in cause("0" * 32)
    assert "empty.nii: the seeds are empty" in cause(report["job"], write("empty.nii", 0 * SEEDS))
    failed = job_services.JobsStub(server.channel).ListJobs(jobs.ListJobsRequest()).jobs[0]
    assert "it failed" in cause(failed.id)
    assert "it is a refine job" in cause(run("refine", "i.nii", write("t.nii", TRUTH))[1]["job"])
    running = tomoseg("seeded", "i.nii", "s.nii", "--method=walks", *ENDLESS, "--detach")
    assert "not ended yet" in cause(running.stdout.strip())
