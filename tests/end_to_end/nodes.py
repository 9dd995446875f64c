"""Several tomoseg-servers over one PostgreSQL database and one folder."""

import contextlib
import http.client
import os
import signal
import subprocess
from pathlib import Path

import grpc
import nibabel as nib
import numpy as np
from harness import BIN, Server, eventually


class Node(Server):
    """A server with some roles. Started again, it keeps its address."""

    def __init__(self, cluster, log, roles, *options, url=None):
        self.data = cluster.data
        self.url = url or cluster.url
        self.log = log
        self.roles = roles
        self.options = options
        self.address = "127.0.0.1:0"
        self.start()

    def start(self):
        command = [BIN / "tomoseg-server", f"--data={self.data}", "--listen", self.address]
        command += ["--metrics", "127.0.0.1:0", "--device", "cpu", "--role", self.roles]
        with self.log.open("w") as log:
            environment = {**os.environ, "TOMOSEG_DATABASE": self.url}
            self.process = subprocess.Popen([*command, *self.options], stderr=log, env=environment)
        self.metrics_port = self._await_log(r"metrics on port (\d+)")
        if "api" in self.roles:
            self.address = self._await_log(r"listening on (\S+)")
        self.channel = grpc.insecure_channel(
            self.address, [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        )

    def workers(self, lane=None):
        """This node's own, of one lane or of all."""
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if int(path.read_text().rsplit(")", 1)[1].split()[1]) != self.process.pid:
                    continue
                if lane is None or f"--lane={lane}" in (path.parent / "cmdline").read_text():
                    found.append(int(path.parent.name))
        return found

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)
        self._signal_workers(signal.SIGSTOP)

    def resume(self):
        self._signal_workers(signal.SIGCONT)
        self.process.send_signal(signal.SIGCONT)

    def _signal_workers(self, how):
        for pid in self.workers():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, how)

    def passes(self, probe):
        connection = http.client.HTTPConnection("127.0.0.1", int(self.metrics_port), timeout=60)
        with contextlib.closing(connection):
            connection.request("GET", f"/{probe}")
            return connection.getresponse().status == 200


class Cluster:
    def __init__(self, folder, url):
        self.folder = folder
        self.data = folder / "data"
        self.url = url
        self.nodes = []

    def add(self, roles, *options, url=None):
        """Returns once the node is ready."""
        node = Node(self, self.folder / f"{len(self.nodes)}.log", roles, *options, url=url)
        self.nodes.append(node)
        eventually(lambda: node.passes("readyz"))
        return node

    def close(self):
        for node in self.nodes:
            node.stop(signal.SIGKILL)


def tiny_scan(variant=0, size=16):
    """The NIfTI files of a noisy ball and of its seeds in one slice, by role."""
    radius = np.linalg.norm(np.indices((size,) * 3) - size // 2, axis=0)
    noise = np.random.default_rng(variant).integers(0, 60, radius.shape)
    image = (100 * (radius < size / 3) + noise).astype(np.uint8)
    seeds = np.zeros_like(image)
    seeds[:, :, size // 2] = radius[:, :, size // 2] < size / 3
    volumes = {"image": image, "seeds": seeds}
    return {role: nib.Nifti1Image(array, np.eye(4)).to_bytes() for role, array in volumes.items()}
