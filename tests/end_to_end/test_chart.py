"""The Helm chart and its alerts, before helm, promtool and a real Kubernetes API."""

import json
import subprocess

import pytest
import yaml
from chart import CHART, EVERYTHING, TEMPLATE, pod_of, render
from control_plane import control_plane, define_kind
from harness import ROOT, eventually, tomoseg
from peers import program
from tools import needs, run


@needs("helm")
def test_the_chart_lints_and_has_the_program_s_version():
    run("helm", "lint", "--strict", CHART, *EVERYTHING)
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert version == tomoseg("--version").stdout.strip()


@needs("helm")
def test_only_a_pool_with_gpus_asks_for_them_and_tolerates_their_nodes():
    for name, deployment in render()["Deployment"].items():
        pod = pod_of(deployment)
        (container,) = pod["containers"]
        signs = [
            container["resources"]["limits"].get("nvidia.com/gpu") == 1,
            container["image"].endswith("-cuda"),
            "--device=cuda" in container["args"],
            any(each["key"] == "nvidia.com/gpu" for each in pod["tolerations"]),
        ]
        assert signs == [name == "worker-gpu"] * 4


@needs("helm")
def test_an_empty_list_of_peers_admits_nobody():
    empty = ["--set-json", 'networkPolicy={"callers": [], "prometheus": []}']
    policy = render(*empty)["NetworkPolicy"]["all"]["spec"]
    assert "Ingress" in policy["policyTypes"] and not policy["ingress"]


@needs("helm")
def test_gpus_grow_with_every_lane_when_they_are_the_only_pool():
    def query(*options):
        on = ["--set", "monitoring.enabled=true,autoscaling.enabled=true"]
        scaler = render(*on, *options)["ScaledObject"]["worker-gpu"]
        return scaler["spec"]["triggers"][0]["metadata"]["query"]

    assert "files" not in query()
    assert "files" in query("--set", "workers.cpu.enabled=false")


@needs("helm")
@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("api.replica=3", "replica"),
        ("settings.listen=0.0.0.0:80", "listen"),
        ("workers.more.replicas=1", "resources"),
        ("workers.cpu.enabled=false,workers.gpu.enabled=false", "a pool"),
        ("api.callers.tokens=false", "tokens, certificates or both"),
        ("ingress.enabled=true", "ingress.host"),
        ("autoscaling.enabled=true", "monitoring"),
        ("gateway.enabled=true,gateway.config=x", "networkPolicy.pacs"),
    ],
)
def test_values_that_cannot_work_are_refused(values, cause):
    done = subprocess.run([*TEMPLATE, "--set", values], capture_output=True, text=True)
    assert done.returncode != 0 and cause in done.stderr


def test_each_alert_fires_on_its_fault_and_not_otherwise():
    cases = ROOT / "tests/deploy/alerts_test.yaml"
    run(program("promtool"), "test", "rules", cases)
    for rule in yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"][0]["rules"]:
        assert rule["alert"] in cases.read_text()


@pytest.fixture
def kubernetes(tmp_path, monkeypatch):
    """Has the namespace `lab`, which admits only pods of the restricted standard."""
    monkeypatch.setenv("HOME", str(tmp_path))
    with control_plane(tmp_path) as kubeconfig:
        monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
        define_kind("keda.sh", "v1alpha1", "ScaledObject")
        define_kind("monitoring.coreos.com", "v1", "ServiceMonitor")
        define_kind("monitoring.coreos.com", "v1", "PrometheusRule")
        run("kubectl", "create", "namespace", "lab")
        standard = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        run("kubectl", "label", "namespace", "lab", *standard)
        yield


def get(kind):
    items = json.loads(run("kubectl", "get", kind, "--namespace=lab", "--output=json"))["items"]
    return {item["metadata"]["name"]: item for item in items}


@needs("kube-apiserver")
@pytest.mark.usefixtures("kubernetes")
def test_kubernetes_takes_the_chart_and_an_upgrade_waits_for_its_migration():
    strictly = ["kubectl", "create", "--dry-run=server", "--warnings-as-errors", "--filename=-"]
    for options in ([], EVERYTHING):
        run(*strictly, input=run(*TEMPLATE, *options))
    as_root = run(*TEMPLATE).replace("runAsNonRoot: true", "runAsNonRoot: false")
    refused = subprocess.run(strictly, input=as_root, capture_output=True, text=True)
    assert refused.returncode != 0 and "PodSecurity" in refused.stderr

    def versions():
        images = (pod_of(each)["containers"][0]["image"] for each in get("deployments").values())
        return {image.removeprefix("tomoseg:").split("-")[0] for image in images}

    release = ["tomoseg", CHART, "--namespace=lab", *EVERYTHING]
    run("helm", "install", *release, "--set", "image.version=old")
    with subprocess.Popen(["helm", "upgrade", *release, "--set", "image.version=new"]) as upgrade:
        job = eventually(lambda: get("jobs").get("tomoseg-migration"))
        assert versions() == {"old"}
        now = job["metadata"]["creationTimestamp"]
        conditions = [{"type": it, "status": "True"} for it in ("SuccessCriteriaMet", "Complete")]
        status = {"succeeded": 1, "startTime": now, "completionTime": now, "conditions": conditions}
        patch = ["--subresource=status", "--type=merge", "--patch", json.dumps({"status": status})]
        run("kubectl", "patch", "job/tomoseg-migration", "--namespace=lab", *patch)
    assert upgrade.returncode == 0 and versions() == {"new"}

    run("helm", "uninstall", "tomoseg", "--namespace=lab")
    assert not get("deployments")
    assert "deletionTimestamp" not in get("persistentvolumeclaims")["tomoseg-data"]["metadata"]
