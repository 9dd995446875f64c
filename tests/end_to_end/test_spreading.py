"""One large seeded job on several worker nodes."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from harness import eventually, finish, processes_of, read, start, write
from nodes import Cluster
from phantoms import ball, image_of, run, slices_of

SHAPE = (256, 256, 256)
METHODS = {"auto": ["--uncertainty", "map.nii"], "walks": ["--method=walks", "--steps=200"]}


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    small = ball((64, 64, 64), (24, 30, 32), 14) + 2 * ball((64, 64, 64), (50, 34, 30), 10)
    truth = np.kron(small, np.ones((4, 4, 4))).astype(np.uint8)
    seeds = slices_of(truth, *range(80, 180, 16))
    return write(folder / "image.nii", image_of(truth)), write(folder / "seeds.nii", seeds)


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), postgres.new_store())
    for roles in ("api", "worker", "worker", "worker"):
        cluster.add(roles, "--file-workers=1")
    yield cluster
    cluster.close()


@pytest.mark.parametrize("method", METHODS)
def test_three_nodes_give_the_labels_of_one_although_a_helper_dies(postgres, cluster, scan, method):
    def processes(query):
        names = postgres.sql(cluster.url, query).split()
        return [pid for name in names for pid in processes_of(cluster.data, f"--name={name}")]

    arguments = ["seeded", *scan, *METHODS[method]]
    alone, report = run(*arguments)
    assert "workers" not in report
    map_alone = read("map.nii").copy() if method == "auto" else None

    idle = "SELECT sum(ready) FROM workers WHERE lane = 1"
    eventually(lambda: postgres.sql(cluster.url, idle) == "3")
    arguments += ["--server", cluster.nodes[0].address, "-o", "shared.nii", "--report=shared.json"]
    command = start(*arguments)
    (leader,) = eventually(
        lambda: processes("SELECT worker FROM jobs, invitations WHERE job = jobs.id")
    )
    os.kill(leader, signal.SIGSTOP)  # So that it cannot finish before a helper has sent anything.
    try:
        eventually(lambda: list(cluster.data.glob("scratch/*/*/*/*-*.*")))
        for helper in processes("SELECT worker FROM helpers WHERE has_left = 0")[:1]:
            os.kill(helper, signal.SIGKILL)
    finally:
        os.kill(leader, signal.SIGCONT)
    finish(command)

    assert np.array_equal(read("shared.nii"), alone)
    assert method != "auto" or np.array_equal(read("map.nii"), map_alone)
    assert json.loads(Path("shared.json").read_text())["workers"] >= 2
