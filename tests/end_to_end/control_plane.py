"""A real kube-apiserver and etcd on loopback. There is no kubelet, so no pod runs."""

import contextlib
import json
import secrets
import subprocess

from authority import Authority
from harness import eventually
from peers import HOST, reserved_port
from tools import run, running


@contextlib.contextmanager
def control_plane(folder):
    """Gives the path of a kubeconfig."""
    authority = Authority(folder / "tls")
    certificate, key = authority.issue("server")
    token = secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    with contextlib.ExitStack() as stack:
        port, etcd_port, peer_port = (stack.enter_context(reserved_port()) for _ in range(3))
        etcd_url, peer_url = f"http://{HOST}:{etcd_port}", f"http://{HOST}:{peer_port}"
        etcd = {
            "data-dir": folder / "etcd",
            "listen-client-urls": etcd_url,
            "advertise-client-urls": etcd_url,
            "listen-peer-urls": peer_url,
            "initial-advertise-peer-urls": peer_url,
            "initial-cluster": f"default={peer_url}",
        }
        api = {
            "etcd-servers": etcd_url,
            "bind-address": HOST,
            "advertise-address": HOST,
            "endpoint-reconciler-type": "none",
            "secure-port": port,
            "tls-cert-file": certificate,
            "tls-private-key-file": key,
            "token-auth-file": folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": "test",
            "service-account-key-file": certificate,
            "service-account-signing-key-file": key,
        }
        for program, options in [("etcd", etcd), ("kube-apiserver", api)]:
            command = [program, *(f"--{name}={value}" for name, value in options.items())]
            stack.enter_context(running(command, folder / f"{program}.log"))

        cluster = {"server": f"https://{HOST}:{port}", "certificate-authority": str(authority.pem)}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path = folder / "kubeconfig"
        path.touch(mode=0o600)
        path.write_text(json.dumps(config))
        ready = ["kubectl", "--kubeconfig", path, "get", "--raw", "/readyz"]
        eventually(lambda: subprocess.run(ready, capture_output=True).returncode == 0)
        yield path


def define_kind(group, version, kind):
    """Stands in for an operator's definition, with no schema."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }
    run("kubectl", "create", "--filename=-", input=json.dumps(definition))
    eventually(lambda: plural in run("kubectl", "api-resources", f"--api-group={group}"))
