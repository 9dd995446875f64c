"""Real programs, started for tests on loopback or a Unix socket."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import threading
import time
import urllib.request
from pathlib import Path

import grpc
import nibabel as nib
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("TOMOSEG_BIN", ROOT / "build/bin"))
DATA = ROOT.parent / "shared/data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason="../shared/data is absent")

# On the example, the first ends at once and the second runs for hours.
QUICK = ["--walks", "1", "--steps", "30"]
ENDLESS = ["--walks", "10000", "--steps", "100000"]


def start(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    return subprocess.Popen([BIN / "tomoseg", *map(str, arguments)], **options)


def finish(process, code=0):
    try:
        out, err = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == code, err
    return subprocess.CompletedProcess(process.args, code, out, err)


def tomoseg(*arguments, code=0):
    return finish(start(*arguments), code)


def refusal(*arguments):
    """The one line that a refused command prints."""
    (line,) = tomoseg(*arguments, code=2).stderr.splitlines()
    return line


def eventually(condition):
    """Waits until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def read(path):
    return np.asanyarray(nib.load(path).dataobj)


def write(path, array, affine=None):
    nib.Nifti1Image(array, np.eye(4) if affine is None else affine).to_filename(path)
    return path


def dice(a, b):
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def processes_of(data_folder, *words):
    """The live servers and workers on a data folder whose command lines have all `words`."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if {f"--data={data_folder}", *words} <= set(path.read_text().split("\0")):
                found.append(int(path.parent.name))
    return found


class Server:
    """A tomoseg-server that keeps its address when it is started again."""

    def __init__(self, folder, *options, device="cpu"):
        self.data = folder / "data"
        self.log = folder / "server.log"
        self.options = options
        self.device = device
        self.address = "127.0.0.1:0"
        self.start()

    def start(self):
        command = [BIN / "tomoseg-server", f"--data={self.data}", "--listen", self.address]
        command += ["--metrics", "127.0.0.1:0", "--device", self.device, *self.options]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log)
        self.address = self._await_log(r"listening on (\S+)")
        self.metrics_port = self._await_log(r"metrics on port (\d+)")
        self.channel = grpc.insecure_channel(
            self.address, [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        )

    def _await_log(self, pattern):
        def search():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return eventually(search)[1]

    def stop(self, how=signal.SIGTERM):
        self.channel.close()
        self.process.send_signal(how)
        return self.process.wait(timeout=60)

    def workers(self, lane):
        return processes_of(self.data, f"--lane={lane}")

    def metrics(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self.metrics_port}/metrics") as response:
            lines = response.read().decode().splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in pairs}


class CuttingProxy:
    """Relays to a server, and cuts each connection once `limit` bytes have gone either way."""

    def __init__(self, server, limit, most_connections=100):
        self.target = ("127.0.0.1", int(server.address.rsplit(":", 1)[1]))
        self.limit = limit
        self.most_connections = most_connections
        self.connections = 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while self.connections < self.most_connections:
                client, _ = self.listener.accept()
                try:
                    server = socket.create_connection(self.target)
                except ConnectionError:
                    client.close()
                    continue
                self.connections += 1
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, source, sink):
        moved = 0
        with contextlib.suppress(OSError):
            while moved < self.limit and (data := source.recv(1 << 16)):
                sink.sendall(data)
                moved += len(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
