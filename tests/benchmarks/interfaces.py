"""Times every method through the command, the Python client and a PACS, stage by stage.

Each row has a new server on loopback, whose workers are ready. Times are in seconds:
  Upload    from the start until the server has the inputs
  Queue     the rest of the job's life that is in no stage
  Engine    the report's engine_seconds; Around is the rest of the stage that segments
  Download  from the job's end until the result is in its file, its array or the PACS
Server MB is the peak of its largest process; Client MB is the command's peak, or Python's beyond
its inputs. Device MB is sampled with nvidia-smi. It needs what scripts/test sets up, and GNU time.
"""

import argparse
import contextlib
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tomoseg
import ways
from running import ROOT, peak_mb, print_figures, print_header, reset_peak
from servers import harness, ready_server
from ways import Outcome, Setting, Site
from workloads import METHODS, Workload, standard_cases, workloads_of

Way = Callable[[Setting, Workload, str | None], Outcome]
INTERFACES = ("command", "python", "fetch", "push")
STAGES = ("Upload", "Decode", "Queue", "Engine", "Around", "Encode", "Download", "Total")
COLUMNS = {
    **dict.fromkeys(STAGES, ".2f"),
    **dict.fromkeys(("Server MB", "Client MB", "Device MB"), ".0f"),
    "Dice": ".3f",
}


@contextlib.contextmanager
def sampling_devices(figures: dict[str, float]) -> Iterator[None]:
    """Adds the most memory that any GPU had in use, which includes each idle worker's."""
    query = ["--query-gpu=memory.used", "--format=csv,noheader,nounits", "--loop-ms=20"]
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(["nvidia-smi", *query], stdout=log) as sampler:
            try:
                yield
            finally:
                sampler.terminate()
        log.seek(0)
        if samples := [int(word) for word in log.read().split() if word.isdigit()]:
            figures["Device MB"] = max(samples) * 2**20 / 1e6


def stages_of(outcome: Outcome, client: tomoseg.Client) -> dict[str, float]:
    job = client.job(outcome.job).snapshot
    seconds, engine = job.report.stage_seconds, job.report.engine_seconds
    arrival = outcome.arrival or ways.seconds_of(job.create_time)
    finish = ways.seconds_of(job.finish_time)
    at_work = seconds["decode"] + seconds["segment"] + seconds["encode"]
    return {
        "Upload": arrival - outcome.start,
        "Decode": seconds["decode"],
        "Queue": max(0, finish - arrival - at_work),
        "Engine": engine,
        "Around": seconds["segment"] - engine,
        "Encode": seconds["encode"],
        "Download": outcome.end - finish,
        "Total": outcome.end - outcome.start,
    }


def measure(work: Workload, way: Way, site: Site | None, device: str) -> dict[str, float]:
    figures: dict[str, float] = {}
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        options = site.server_options(folder) if site else []
        lanes = ("pacs",) * bool(site) + ("cuda",) * (device == "cuda")
        server = stack.enter_context(ready_server(folder, *options, device=device, lanes=lanes))
        client = stack.enter_context(tomoseg.Client(server.address, progress=False))
        setting = Setting(client, folder, device)
        earlier = way(setting, work.earlier, None).job if work.earlier else None

        for process in harness.processes_of(server.data):
            reset_peak(process)
        with sampling_devices(figures) if device == "cuda" else contextlib.nullcontext():
            outcome = way(setting, work, earlier)
        figures["Server MB"] = max(map(peak_mb, harness.processes_of(server.data)))
        if outcome.client_mb is not None:
            figures["Client MB"] = outcome.client_mb
        figures["Dice"] = work.score(outcome.labels().astype(np.uint16, copy=False))
        return figures | stages_of(outcome, client)


def measure_case(case: Path, methods: list[str], interfaces: list[str], device: str) -> int:
    """Prints its rows, and returns how many of them failed."""
    failures = 0
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        site = None
        for work in workloads_of(case, methods, folder):
            for name in interfaces:
                if name == "push" and work.method != "vertebrae":
                    continue  # That is all that a pushed series gets.
                is_pacs = name in ("fetch", "push")
                if is_pacs:
                    site = site or Site(stack, work.image, folder)
                row = f"{case.name} | {work.method} | {name}"
                try:
                    way = getattr(site if is_pacs else ways, name)
                    print_figures(
                        row, measure(work, way, site if is_pacs else None, device), COLUMNS
                    )
                except (tomoseg.Error, SystemExit) as error:
                    print(f"| {row} | failed: {str(error).strip()} |", flush=True)
                    failures += 1
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", type=Path, nargs="*", help="in place of the standard ones")
    parser.add_argument(
        "--sizes", nargs="+", choices=("small", "large"), default=["small", "large"]
    )
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument(
        "--device", choices=("cpu", "cuda"), default="cuda" if shutil.which("nvidia-smi") else "cpu"
    )
    parser.add_argument(
        "--keep", type=Path, default=ROOT / "build/cases", help="for the standard cases"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", tomoseg.InputWarning)

    print_header("Case", ["Method", "Interface", *COLUMNS])
    standard = (case for size in arguments.sizes for case in standard_cases(size, arguments.keep))
    failures = sum(
        measure_case(case, arguments.methods, arguments.interfaces, arguments.device)
        for case in arguments.cases or standard
    )
    raise SystemExit(failures > 0)


if __name__ == "__main__":
    main()
