"""The private server of the command line, shared with any commands that run at the same time."""

import shutil
import subprocess
import threading

from .errors import Unreachable


class PrivateServer:
    """Keeps it running through `tomoseg hold-private-server`, which ends when this process does."""

    def __init__(self) -> None:
        program = shutil.which("tomoseg")
        if program is None:
            raise Unreachable(
                "no server is named, and there is no `tomoseg` on the PATH to start a private one: "
                "give an address or set TOMOSEG_SERVER"
            )
        self._lock = threading.Lock()
        # In a session of its own, it outlives Ctrl-C, so that the job can be cancelled.
        self._holder = subprocess.Popen(
            [program, "hold-private-server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            text=True,
        )
        try:
            self.address = self._read_address()
        except BaseException:
            self.release()
            raise

    def _read_address(self) -> str:
        assert self._holder.stdout
        line: str = self._holder.stdout.readline().strip()
        if not line.startswith("unix:"):
            raise Unreachable(f"there is no private server ({line or 'its holder has ended'})")
        return line

    def revive(self) -> None:
        """Starts the server again if it has died."""
        assert self._holder.stdin
        with self._lock:
            if self._holder.poll() is None:
                print("revive", file=self._holder.stdin, flush=True)
            self._read_address()

    def release(self) -> None:
        # Closing the pipe would not do, since a forked process may hold it too.
        if self._holder.poll() is None:
            self._holder.communicate("release\n")
