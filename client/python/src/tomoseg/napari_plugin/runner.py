"""Runs one call of a client at a time, away from the window's thread."""

import threading
from collections.abc import Callable

from napari.qt.threading import create_worker
from qtpy.QtCore import QCoreApplication, QObject, Signal

from ..client import Client
from ..errors import Cancelled
from ..progress import Progress
from ..result import Result


class Runner(QObject):
    progressed = Signal(object)
    ended = Signal(object)
    """With a Result or an exception."""

    def __init__(self) -> None:
        super().__init__()
        self._cancelled = threading.Event()
        # Kept, so that a private server stays up between jobs.
        self._clients: dict[str, Client] = {}
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.cancel)

    def start(self, address: str, call: Callable[[Client], Result]) -> None:
        self._cancelled.clear()
        create_worker(self._run, address, call, _start_thread=True)

    def cancel(self) -> None:
        self._cancelled.set()

    def _run(self, address: str, call: Callable[[Client], Result]) -> None:
        try:
            if address not in self._clients:
                self._clients[address] = Client(address, progress=self._report, patience=60)
            self.ended.emit(call(self._clients[address]))
        except Exception as error:
            self.ended.emit(error)

    def _report(self, now: Progress) -> None:
        if self._cancelled.is_set():
            raise Cancelled("cancelled")  # The client then cancels the job.
        self.progressed.emit(now)
