"""Times tiny jobs on a running server: one at a time, many at once, and with a large store.

A job is one call of Jobs.Run from grpcio, on a 16 x 16 x 16 scan that the server has not seen, from
the first byte sent to the last received. The clients share the machine with the server. The large
store is made by copying the rows of finished jobs. It needs what scripts/test sets up.
"""

import argparse
import contextlib
import itertools
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from running import print_figures, print_header
from servers import api, nodes, postgres, ready_server

SPECS: dict[str, dict[str, Any]] = {
    "seeded": {"seeded": {}},
    "walks": {"seeded": {"method": "METHOD_WALKS", "walks": 2, "steps": 30}},
    "convert": {"convert": {}},
}
COLUMNS = {
    **dict.fromkeys(("Median ms", "95% ms"), ".1f"),
    "Jobs a second": ".0f",
    **dict.fromkeys(("Submit ms", "List ms"), ".1f"),
}
CLIENTS = 8
VARIANTS = itertools.count()

# Each copy has a job's documents and three blobs of its own, whose files are left out.
COPY_JOBS = """
CREATE TEMPORARY TABLE copies AS
  WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
  SELECT (n * 7919 % 1000003) || '-' || n AS copy, (SELECT min(id) FROM jobs) AS model FROM numbers;
INSERT INTO jobs (id, owner, kind, priority, format, state, stage, lane, created_at, changed_at)
  SELECT copy, owner, kind, priority, format, state, stage, lane, created_at, changed_at
  FROM copies JOIN jobs ON id = model;
INSERT INTO job_documents (job, spec, report)
  SELECT copy, spec, report FROM copies JOIN job_documents ON job = model;
INSERT INTO blob_uses (job, digest, owner, output_role)
  SELECT copy, copy || digest, owner, output_role FROM copies JOIN blob_uses ON job = model;
INSERT INTO blobs (digest, owner, size, used_at)
  SELECT copy || digest, owner, size, used_at
  FROM copies JOIN blob_uses ON job = model JOIN blobs USING (digest, owner);
"""


def new_requests(kind: str) -> list[Any]:
    files = nodes.tiny_scan(next(VARIANTS))
    roles = ["image"] if kind == "convert" else ["image", "seeds"]
    chunks = [api.jobs.RunRequest(chunk={"role": role, "data": files[role]}) for role in roles]
    return [api.jobs.RunRequest(spec=SPECS[kind]), *chunks]


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def measure(server: Any, kind: str, jobs: int) -> dict[str, float]:
    stub = api.job_services.JobsStub(server.channel)

    def run(requests: list[Any]) -> tuple[float, float]:
        """Until the job is acknowledged, and until its result is here."""
        responses = stub.Run(iter(requests))
        submit_ms = milliseconds(lambda: next(responses))
        return submit_ms, submit_ms + milliseconds(lambda: list(responses))

    submits, totals = zip(*[run(new_requests(kind)) for _ in range(100)], strict=True)
    crowd = [new_requests(kind) for _ in range(jobs)]
    with ThreadPoolExecutor(CLIENTS) as clients:
        crowd_ms = milliseconds(lambda: list(clients.map(run, crowd)))
    lists = [milliseconds(lambda: api.list_jobs(server)) for _ in range(100)]
    return {
        "Median ms": statistics.median(totals),
        "95% ms": statistics.quantiles(totals, n=20)[-1],
        "Jobs a second": 1000 * jobs / crowd_ms,
        "Submit ms": statistics.median(submits),
        "List ms": statistics.median(lists),
    }


Setup = tuple[Any, Callable[[str], object]]
"""A server, and what runs SQL on its database."""


@contextlib.contextmanager
def on_sqlite(folder: Path) -> Iterator[Setup]:
    with ready_server(folder) as server:
        database = sqlite3.connect(server.data / "tomoseg.db", timeout=60)
        with contextlib.closing(database):
            yield server, database.executescript


@contextlib.contextmanager
def on_postgres(folder: Path) -> Iterator[Setup]:
    with (
        contextlib.closing(postgres.Postgres("-c", "fsync=on")) as database,
        contextlib.closing(nodes.Cluster(folder, database.url)) as cluster,
    ):
        cluster.add("worker")
        # ANALYZE is what autovacuum would have done while the store grew.
        yield cluster.add("api"), lambda sql: database.sql(database.url, sql + "ANALYZE;")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="an API node and a worker node")
    parser.add_argument("--jobs", type=int, default=500, help="for the rate")
    parser.add_argument("--stored", type=int, default=100_000)
    options = parser.parse_args()

    print_header("Job", list(COLUMNS))
    setup = on_postgres if options.postgres else on_sqlite
    with tempfile.TemporaryDirectory() as folder, setup(Path(folder)) as (server, run_sql):
        for kind in SPECS:
            print_figures(kind, measure(server, kind, options.jobs), COLUMNS)
        run_sql(COPY_JOBS.format(count=options.stored))
        name = f"seeded, {options.stored:,} stored"
        print_figures(name, measure(server, "seeded", options.jobs), COLUMNS)


if __name__ == "__main__":
    main()
