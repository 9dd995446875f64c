"""What the Helm chart renders."""

import yaml
from harness import ROOT
from tools import run

CHART = ROOT / "deploy/helm/tomoseg"
EVERYTHING = ["--values", ROOT / "tests/deploy/everything.yaml"]
TEMPLATE = ["helm", "template", "tomoseg", CHART, "--namespace", "lab"]


def render(*options):
    """The objects by kind, and then by name less the release's."""
    objects = {}
    for each in filter(None, yaml.safe_load_all(run(*TEMPLATE, *options))):
        name = each["metadata"]["name"].removeprefix("tomoseg-")
        objects.setdefault(each["kind"], {})[name] = each
    return objects


def pod_of(workload):
    return workload["spec"]["template"]["spec"]
