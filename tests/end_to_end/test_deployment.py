"""The real programs, started as the chart and the compose file say, and watched by Prometheus."""

import contextlib
import json
import re
import ssl
import subprocess
import urllib.parse
from pathlib import Path
from types import SimpleNamespace

import drawn_ct
import pytest
import yaml
from authority import Authority
from chart import EVERYTHING, pod_of, render
from containers import Container, Pod
from harness import ROOT, dice, eventually, read, tomoseg
from peers import Archive, dcmtk, environment, program
from tools import needs, run, running

TOKEN = "a-token-for-alice-alone"
# These appear with the first GPU.
GPU_METRICS = {"tomoseg_gpu_memory_bytes", "tomoseg_gpu_memory_used_bytes"}


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def release(postgres, reserve, stack, tmp_path):
    """All of the chart, with its API running and its other pods ready to start."""
    objects = render(*EVERYTHING)
    workloads = objects["Deployment"] | objects["Job"]
    pods = {name: Pod(tmp_path / name) for name in workloads}
    authority = Authority("authority")

    def identity(name):
        certificate, key = authority.issue(name, alternative=f"IP:{pods[name].host}")
        return {"tls.crt": certificate, "tls.key": key, "ca.crt": authority.pem}

    Path("volume").mkdir()
    pacs_port = reserve()
    pacs_config = objects["ConfigMap"]["gateway"]["data"]["pacs.toml"]
    sources = {
        "tomoseg-data": tmp_path / "volume",
        "tomoseg-database": {"url": postgres.new_store().encode()},
        "tomoseg-tls": identity("api"),
        "tomoseg-callers": {"ca.crt": authority.pem, "tokens": f"alice {TOKEN}\n".encode()},
        "tomoseg-gateway": {"pacs.toml": pacs_config.replace("2762", str(pacs_port))},
        "dicom": identity("gateway"),
    }

    def start(name):
        pods[name].start(stack, pod_of(workloads[name]), sources)
        if name in objects["Deployment"]:
            pods[name].await_probes()
        return pods[name]

    api = start("api")
    server = ["--server", f"{api.host}:{api.port('grpc')}", "--tls-ca", authority.pem]
    certificate, key = authority.issue("bob", "/O=Lab/CN=bob")
    bob = [*server, "--tls-cert", certificate, "--tls-key", key]
    return SimpleNamespace(
        objects=objects,
        start=start,
        api=api,
        authority=authority,
        server=server,
        bob=bob,
        pacs_port=pacs_port,
    )


def start_prometheus(stack, folder, pods):
    """Gives a function from a query to its values."""
    prometheus = Container(folder)
    targets = [f"{pod.host}:{pod.port('metrics')}" for pod in pods]
    labelled = {"targets": targets, "labels": {"namespace": "lab"}}
    job = {"job_name": "tomoseg-metrics", "scrape_interval": "1s", "static_configs": [labelled]}
    (folder / "config.yaml").write_text(json.dumps({"scrape_configs": [job]}))
    command = [program("prometheus"), f"--web.listen-address={prometheus.host}:9090"]
    command += ["--config.file=config.yaml", "--storage.tsdb.path=data"]
    prometheus.process = stack.enter_context(
        running(command, prometheus.log, cwd=folder, env=environment())
    )
    eventually(lambda: prometheus.get(9090, "/-/ready"))

    def query(text):
        answer = prometheus.get(9090, "/api/v1/query?" + urllib.parse.urlencode({"query": text}))
        assert answer, text
        return [float(each["value"][1]) for each in json.loads(answer)["data"]["result"]]

    return query


@needs("helm")
def test_the_chart_s_pods_serve_a_caller_and_a_pacs(release, example, stack):
    worker, gateway = release.start("worker-cpu"), release.start("gateway")
    assert release.start("migration").process.wait(60) == 0
    assert "needs a token" in tomoseg("jobs", "list", *release.server, code=1).stderr
    tomoseg("seeded", *example.inputs, "-o", "labels.nii", *release.bob)
    assert dice(read("labels.nii") > 0, read(example.truth) > 0) > 0.9

    certificate, key = release.authority.issue("archive")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=release.authority.pem)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain(certificate, key)
    archive = Archive(release.pacs_port, gateway.port("dicom"))
    archive.start(tls=tls)
    stack.callback(archive.stop)
    call = ["+tls", key, certificate, "+cf", release.authority.pem, "-aet", "PACS"]
    call += ["-aec", "TOMOSEG", "+sd", gateway.host, gateway.port("dicom")]
    sent = dcmtk("storescu", *call, drawn_ct.save(drawn_ct.series(), Path("ct")))
    assert sent.returncode == 0, sent.stderr
    eventually(lambda: "SEG" in [each.Modality for each in archive.received])
    assert "succeeded" in tomoseg("jobs", "list", "--accession", "A-1", *release.bob).stdout

    for pod in (release.api, worker, gateway):
        pod.process.terminate()
        assert pod.process.wait(60) == 0


@needs("helm")
def test_the_scaler_alerts_and_dashboard_read_what_the_pods_expose(
    release, example, stack, tmp_path
):
    worker, gateway = release.start("worker-cpu"), release.start("gateway")
    pods = [release.api, worker, gateway]
    query = start_prometheus(stack, tmp_path / "prometheus", pods)
    demand = {
        name: scaler["spec"]["triggers"][0]["metadata"]["query"]
        for name, scaler in release.objects["ScaledObject"].items()
    }
    (group,) = release.objects["PrometheusRule"]["metrics"]["spec"]["groups"]
    alerts = [rule["expr"] for rule in group["rules"]]
    dashboard = json.loads(release.objects["ConfigMap"]["dashboard"]["data"]["tomoseg.json"])
    graphs = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]

    exposed = "".join(pod.get(pod.port("metrics"), "/metrics") for pod in pods)
    named = " ".join([*demand.values(), *alerts, *graphs])
    missing = set(re.findall(r"tomoseg_\w+", named)) - set(re.findall(r"(?m)^\w+", exposed))
    assert missing == GPU_METRICS
    variables = {"$namespace": ".*", "$job": "tomoseg-metrics", "$__rate_interval": "1m"}
    for text in alerts + graphs:
        query(re.sub(r"\$\w+", lambda variable: variables[variable[0]], text))

    # A pool at zero is asked for, once although two pods report the job, and then no longer.
    worker.process.terminate()
    worker.process.wait(60)
    job = tomoseg("seeded", *example.inputs, "--detach", *release.bob).stdout.strip()
    eventually(lambda: query(demand["worker-cpu"]) == [1])
    assert query(demand["worker-gpu"]) == [0]
    release.start("worker-large")
    tomoseg("jobs", "fetch", job, "-o", "labels.nii.gz", *release.bob)
    eventually(lambda: query(demand["worker-cpu"]) == [0])


@needs("docker-compose")
def test_the_compose_file_s_services_run_a_job(postgres, stack, example, tmp_path, monkeypatch):
    monkeypatch.setenv("TOMOSEG_TOKEN", TOKEN)
    monkeypatch.setenv("TOMOSEG_DATABASE_PASSWORD", "a password")
    compose = ["docker-compose", "--file", ROOT / "deploy/compose.yaml", "--profile=*", "config"]
    project = yaml.safe_load(run(*compose))
    Path("volume").mkdir()
    database = {"TOMOSEG_DATABASE": postgres.new_store()}

    def start(name):
        service, container = project["services"][name], Container(tmp_path / name)
        (volume,) = service["volumes"]
        container.mount_point(volume["target"]).symlink_to(tmp_path / "volume")
        for config in service.get("configs", []):
            content = project["configs"][config["source"]]["content"]
            container.mount_point(config["target"]).write_text(content)
        container.start(stack, service["command"], service["environment"] | database)
        check = [
            word.replace("127.0.0.1", container.host) for word in service["healthcheck"]["test"]
        ]
        eventually(lambda: subprocess.run(check[1:], capture_output=True).returncode == 0)
        return container

    api, _ = start("api"), start("worker")
    (port,) = project["services"]["api"]["ports"]
    assert port["host_ip"] == "127.0.0.1"
    tomoseg("seeded", *example.inputs, "-o", "l.nii", "--server", f"{api.host}:{port['target']}")
    assert dice(read("l.nii") > 0, read(example.truth) > 0) > 0.9

    Path("prometheus.yml").write_text(project["configs"]["prometheus"]["content"])
    Path("alerts.yaml").symlink_to(project["configs"]["alerts"]["file"])
    run(program("promtool"), "check", "config", "prometheus.yml")
