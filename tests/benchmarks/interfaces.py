"""Times every method through the command, the Python client and a PACS, stage by stage.

Each row has a new server on loopback, whose workers are ready. Times are in seconds:
  Upload    from the start until the server has the inputs
  Queue     the rest of the job's life that is in no stage
  Engine    the report's engine_seconds; Around is the rest of the stage that segments
  Download  from the job's end until the result is in its file, its array or the PACS
Server MB is the peak of its largest process, with the files that it maps; Heap MB is sampled from
all its processes together, without those. Client MB is the command's peak, or Python's beyond its
inputs. Device MB is sampled with nvidia-smi. Options that this script does not know go to the
server, such as --max-memory=12GB. It needs what scripts/test sets up, and GNU time.
"""

import argparse
import contextlib
import shutil
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import tomoseg
import ways
from cases import as_labels
from memory import peak_mb, reset_peak, sampling_devices, sampling_heaps
from running import ROOT, print_figures, print_header
from servers import harness, ready_server
from ways import Outcome, Setting, Site
from workloads import BEYOND, METHODS, SIZES, Workload, case_named, workloads_of

Way = Callable[[Setting, Workload, str | None], Outcome]
INTERFACES = ("command", "python", "fetch", "push")
STAGES = ("Upload", "Decode", "Queue", "Engine", "Around", "Encode", "Download", "Total")
COLUMNS = {
    **dict.fromkeys(STAGES, ".2f"),
    **dict.fromkeys(("Server MB", "Heap MB", "Client MB", "Device MB"), ".0f"),
    "Dice": ".3f",
}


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


def measure(
    work: Workload, way: Way, site: Site | None, plan: argparse.Namespace
) -> dict[str, float]:
    heaps: list[float] = []
    devices: list[float] = []
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        options = [*(site.server_options(folder) if site else []), *plan.server_options]
        lanes = ("pacs",) * bool(site) + ("cuda",) * (plan.device == "cuda")
        server = stack.enter_context(
            ready_server(folder, *options, device=plan.device, lanes=lanes)
        )
        client = stack.enter_context(tomoseg.Client(server.address, progress=False))
        setting = Setting(client, folder, plan.device)
        earlier = way(setting, work.earlier, None).job if work.earlier else None

        processes = harness.processes_of(server.data)
        for process in processes:
            reset_peak(process)
        with contextlib.ExitStack() as samplers:
            samplers.enter_context(sampling_heaps(processes, heaps))
            if plan.device == "cuda":
                samplers.enter_context(sampling_devices(devices))
            outcome = way(setting, work, earlier)
        peaks = {
            "Server MB": max(map(peak_mb, harness.processes_of(server.data))),
            "Heap MB": max(heaps, default=None),
            "Client MB": outcome.client_mb,
            "Device MB": max(devices, default=None),
        }
        figures = stages_of(outcome, client)
        figures["Dice"] = work.score(as_labels(outcome.labels()[work.scored]))
        return figures | {name: peak for name, peak in peaks.items() if peak is not None}


def measure_case(case: Path, plan: argparse.Namespace) -> int:
    """Prints its rows, and returns how many of them failed."""
    failures = 0
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        site = None
        for work in workloads_of(case, plan.methods, folder):
            for name in plan.interfaces:
                if name == "push" and work.method != "vertebrae":
                    continue  # That is all that a pushed series gets.
                is_pacs = name in ("fetch", "push")
                if is_pacs:
                    site = site or Site(stack, work.image, folder)
                row = f"{case.name} | {work.method} | {name}"
                try:
                    way = getattr(site if is_pacs else ways, name)
                    print_figures(row, measure(work, way, site if is_pacs else None, plan), COLUMNS)
                except (tomoseg.Error, SystemExit) as error:
                    print(f"| {row} | failed: {str(error).strip()} |", flush=True)
                    failures += 1
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "cases",
        nargs="*",
        default=["small"],
        help=f"sizes ({', '.join(SIZES)}), their cases, {', '.join(BEYOND)}, or folders",
    )
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument(
        "--device", choices=("cpu", "cuda"), default="cuda" if shutil.which("nvidia-smi") else "cpu"
    )
    parser.add_argument(
        "--keep", type=Path, default=ROOT / "build/cases", help="for the generated cases"
    )
    plan, unknown = parser.parse_known_args()
    plan.server_options = unknown
    warnings.simplefilter("ignore", tomoseg.InputWarning)

    print_header("Case", ["Method", "Interface", *COLUMNS])
    names = (name for word in plan.cases for name in SIZES.get(word, [word]))
    cases = filter(None, (case_named(name, plan.keep) for name in names))
    raise SystemExit(sum(measure_case(case, plan) for case in cases) > 0)


if __name__ == "__main__":
    main()
