"""A PostgreSQL server for tests, which only its Unix socket reaches."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import uuid
from pathlib import Path

import pytest
from harness import ROOT, eventually

PROGRAMS = Path("/usr/lib/postgresql")
PASSWORD = "open-sesame"
SOCKET = ".s.PGSQL.5432"


class Postgres:
    def __init__(self, *options):
        if not PROGRAMS.exists():
            pytest.skip("PostgreSQL is not installed")
        # Not among pytest's folders, which the server's user cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="tomoseg-pg-"))
        self.options = options
        self.url = f"host={self.folder} dbname=postgres user=tomoseg password={PASSWORD}"
        self.start()

    def start(self):
        log = self.folder / "log"
        with log.open("w") as file:
            command = [ROOT / "tests/support/postgres", self.folder, *self.options]
            self.process = subprocess.Popen(command, stderr=file)

        def is_up():
            assert self.process.poll() is None, log.read_text()
            return "ready to accept connections" in log.read_text()

        eventually(is_up)

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        self.resume()
        self.process.wait(timeout=60)

    def kill(self):
        """As a crash does: the next start has to recover."""
        self.stop(signal.SIGQUIT)

    def pause(self):
        self._signal_all(signal.SIGSTOP)

    def resume(self):
        self._signal_all(signal.SIGCONT)

    def close(self):
        self.kill()
        shutil.rmtree(self.folder)

    def sql(self, url, statements):
        """Returns what psql prints."""
        command = [max(PROGRAMS.glob("*/bin/psql")), "-XAtq", "-vON_ERROR_STOP=1", url]
        return subprocess.run(
            command, input=statements, stdout=subprocess.PIPE, text=True, check=True
        ).stdout.strip()

    def new_store(self):
        """The URL of an empty schema."""
        schema = f"test_{uuid.uuid4().hex}"
        self.sql(self.url, f"CREATE SCHEMA {schema}")
        return f"{self.url} options=-csearch_path={schema}"

    def _signal_all(self, how):
        self.process.send_signal(how)
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if int(path.read_text().rsplit(")", 1)[1].split()[1]) == self.process.pid:
                    os.kill(int(path.parent.name), how)


class CommitCutter:
    """Relays to PostgreSQL, and hangs up around two of each five commits: just before the server
    gets one, and just after it has answered another."""

    def __init__(self, postgres):
        self.target = postgres.folder / SOCKET
        self.folder = Path(tempfile.mkdtemp(dir=postgres.folder))
        self.commits = itertools.count(1)
        self.listener = socket.create_server(str(self.folder / SOCKET), family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                server = socket.socket(socket.AF_UNIX)
                server.connect(str(self.target))
                deaf = threading.Event()
                for relay in (self._to_server, self._to_client):
                    threading.Thread(target=relay, args=(client, server, deaf), daemon=True).start()

    def _to_server(self, client, server, deaf):
        with contextlib.suppress(OSError):
            while data := client.recv(1 << 16):
                turn = next(self.commits) % 5 if b"COMMIT\0" in data else None
                if turn == 4:
                    break
                if turn == 0:
                    deaf.set()
                server.sendall(data)
            server.shutdown(socket.SHUT_RDWR)

    def _to_client(self, client, server, deaf):
        with contextlib.suppress(OSError), client, server:
            while (data := server.recv(1 << 16)) and not deaf.is_set():
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)
