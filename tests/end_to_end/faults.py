"""A small cluster on loopback, and the ways in which the fault test breaks it."""

import contextlib
import errno
import math
import os
import signal
import subprocess
import time
from pathlib import Path

from callers import tokens_for
from harness import CuttingProxy, eventually
from nodes import Cluster

LEASE_S = 2
OWNERS = ["ann", "bob", "carl", "dora"]
NAMESPACE = ["unshare", "--map-root-user", "--mount"]


class SmallDisk:
    """A file system in memory, which only `path` leads to and which ends with this process."""

    def __init__(self, folder, megabytes):
        folder.mkdir()
        script = f'mount -t tmpfs -o size={megabytes}m none "$0" && echo mounted && read -r never'
        self.holder = subprocess.Popen(
            [*NAMESPACE, "sh", "-c", script, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.is_mounted = self.holder.stdout.readline() == b"mounted\n"
        self.path = Path(f"/proc/{self.holder.pid}/root{folder}")
        self.size = megabytes << 20

    def close(self):
        self.holder.communicate()

    def fill(self, spare_bytes):
        with (self.path / "filling").open("ab", buffering=0) as file:
            try:
                for _ in range((self.size >> 20) + 1):
                    file.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            else:
                raise AssertionError("the disk is not small")
            file.truncate(max(0, file.tell() - spare_bytes))

    def free(self):
        (self.path / "filling").unlink()


def usage_of(node):
    """Megabytes of its own memory, and open files."""
    process = Path(f"/proc/{node.process.pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return int(status["RssAnon"].split()[0]) / 1024, len(list((process / "fd").iterdir()))


class FragileCluster(Cluster):
    """Two API replicas, each behind a proxy, and two worker nodes.

    The first server of each kind is paused but never killed, so that a leak has time to show. Each
    fault is a generator: it does its harm, yields the most seconds that this lasts, and undoes it.
    """

    def __init__(self, folder, postgres, disk, random):
        super().__init__(folder, postgres.new_store())
        self.data = disk.path / "data"
        self.postgres, self.disk, self.random = postgres, disk, random
        self.proxies = []
        self.faults = [
            self.kill_workers,
            self.pause_node,
            self.kill_node,
            self.drain_node,
            self.kill_api,
            self.pause_api,
            self.kill_postgres,
            self.pause_postgres,
            self.cut_connections,
            self.fill_disk,
        ]

    def start(self):
        tokens = self.folder / "tokens"
        tokens.write_bytes(tokens_for(*OWNERS))
        options = [f"--lease-seconds={LEASE_S}", "--max-lost-workers=1000", "--drain-seconds=1"]
        options += ["--min-free=0", "--cache-size=4MB", "--file-workers=1"]
        self.apis = [self.add("api", *options, f"--tokens={tokens}") for _ in range(2)]
        self.workers = [self.add("worker", *options) for _ in range(2)]
        self.proxies = [CuttingProxy(api, math.inf, math.inf) for api in self.apis]

    def close(self):
        for proxy in self.proxies:
            proxy.close()
        super().close()

    def usage(self):
        return [usage_of(self.apis[0]), usage_of(self.workers[0])]

    def suffer(self, fault, meanwhile):
        for longest_s in fault():
            meanwhile()
            time.sleep(self.random.uniform(0.3, 1) * longest_s)

    def _pause(self, victim, longest_s):
        victim.pause()
        yield longest_s
        victim.resume()

    def _restart(self, node, how):
        node.stop(how)
        yield 0.5
        node.start()

    def kill_workers(self):
        for pid in eventually(self.random.choice(self.workers).workers):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        yield 0.5

    def pause_node(self):
        """With its workers, and often until others have taken their jobs."""
        return self._pause(self.random.choice(self.workers), 3 * LEASE_S)

    def kill_node(self):
        return self._restart(self.workers[1], signal.SIGKILL)

    def drain_node(self):
        return self._restart(self.workers[1], signal.SIGTERM)

    def kill_api(self):
        return self._restart(self.apis[1], signal.SIGKILL)

    def pause_api(self):
        return self._pause(self.random.choice(self.apis), 2)

    def kill_postgres(self):
        self.postgres.kill()
        yield 0.5
        self.postgres.start()

    def pause_postgres(self):
        return self._pause(self.postgres, 1.5 * LEASE_S)

    def cut_connections(self):
        for proxy in self.proxies:
            proxy.limit = self.random.randint(20_000, 60_000)
        yield 1.5
        for proxy in self.proxies:
            proxy.limit = math.inf

    def fill_disk(self):
        self.disk.fill(spare_bytes=self.random.choice([0, 50_000, 300_000]))
        yield 1.5
        self.disk.free()
