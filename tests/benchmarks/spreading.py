"""Times one seeded job on 1, 2 and more worker nodes, each confined to one core of this machine.

It needs PostgreSQL and GNU time. `Alone` is the share of the work that each node would have to
repeat, by Amdahl's law, to give that gain.
"""

import argparse
import contextlib
import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any

from cases import part
from running import Run, print_figures, print_header, run
from servers import harness, nodes, postgres

COLUMNS = {"Nodes": ".0f", "Engine seconds": ".1f", "Gain": ".2f", "Alone": ".2f"}


def run_on(cores: list[int], database: Any, folder: Path, arguments: list[str | Path]) -> Run:
    all_cores, url = os.sched_getaffinity(0), database.new_store()
    with contextlib.closing(nodes.Cluster(folder, url)) as cluster:
        api = cluster.add("api")
        for core in cores:
            os.sched_setaffinity(0, {core})
            cluster.add("worker")
        os.sched_setaffinity(0, all_cores)
        ready = "SELECT sum(ready) FROM workers WHERE lane = 1"
        harness.eventually(lambda: database.sql(url, ready) == str(len(cores)))
        return run(folder, *arguments, "--server", api.address)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path)
    arguments, options = parser.parse_known_args()
    command: list[str | Path] = [
        "seeded",
        part(arguments.case, "image"),
        part(arguments.case, "seeds"),
        *options,
    ]
    cores = sorted(os.sched_getaffinity(0))
    print_header("Labels' digest", list(COLUMNS))
    with contextlib.closing(postgres.Postgres()) as database:
        one = None
        for count in (2**power for power in range(len(cores).bit_length())):
            with tempfile.TemporaryDirectory() as folder:
                done = run_on(cores[:count], database, Path(folder), command)
                digest = hashlib.sha256(done.output.read_bytes()).hexdigest()[:8]
            seconds = done.report["engine_seconds"]
            one = one or seconds
            figures = {"Nodes": done.report.get("workers", 1), "Engine seconds": seconds}
            if count > 1:
                figures |= {
                    "Gain": one / seconds,
                    "Alone": (count * seconds / one - 1) / (count - 1),
                }
            print_figures(digest, figures, COLUMNS)


if __name__ == "__main__":
    main()
