"""Servers for a benchmark, on loopback. They are those of the end-to-end tests."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "end_to_end"))
import api as api
import harness as harness
import nodes as nodes
import peers as peers
import postgres as postgres


@contextlib.contextmanager
def ready_server(
    folder: Path, *options: str | Path, device: str = "cpu", lanes: tuple[str, ...] = ()
) -> Iterator[Any]:
    """A new server, once it has a worker for files, for the CPU and in each of `lanes`."""
    server = harness.Server(folder, *options, device=device)
    try:
        for lane in ("files", "cpu", *lanes):
            name = f'tomoseg_workers{{lane="{lane}"}}'
            harness.eventually(lambda name=name: server.metrics()[name])
        yield server
    finally:
        server.stop()


def gateway_options(
    folder: Path, port: int, peer: str, peer_port: int, settings: str = ""
) -> list[str | Path]:
    """For a server that listens for DICOM on `port`, and knows the AE title `peer` as "main"."""
    (folder / "server.toml").write_text(
        f'[pacs]\nlisten = "{peers.HOST}:{port}"\n{settings}\n'
        f'[pacs.peers.main]\nae-title = "{peer}"\nhost = "{peers.HOST}"\nport = {peer_port}\n'
    )
    return ["--config", folder / "server.toml"]


def store(series: Path, calling: str, called: str, port: int, *, nagle: bool = False) -> None:
    """Sends a folder, uncompressed or in lossless JPEG-LS, with DCMTK's storescu."""
    command = [peers.program("storescu"), "-aet", calling, "-aec", called, "--propose-jls-lossless"]
    command += ["+sd", peers.HOST, str(port), str(series)]
    environment = peers.environment() | {"TCP_NODELAY": "0" if nagle else "1"}
    subprocess.run(command, env=environment, check=True)
