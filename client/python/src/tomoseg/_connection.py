"""A channel to a server, and calls that outlast broken connections and restarts."""

import os
import time
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import grpc

from ._credentials import Credentials
from ._private_server import PrivateServer
from .errors import Unreachable, error_for
from .progress import OnProgress, Progress
from .v1.blobs_pb2_grpc import BlobsStub
from .v1.jobs_pb2_grpc import JobsStub

T = TypeVar("T")

_CHANNEL_OPTIONS = [
    # Scans must not go to a web proxy that the environment happens to name.
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Pings find a connection that died without a word.
    ("grpc.keepalive_time_ms", 15_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_receive_message_length", 64 << 20),
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.use_local_subchannel_pool", 1),
]
_FIRST_PATIENCE_SECONDS = 5


def _may_pass(error: grpc.RpcError) -> bool:
    """A server that shuts down cancels its calls, and a proxy resets those that last too long."""
    codes = grpc.StatusCode
    if error.code() == codes.INTERNAL:
        return "RST_STREAM" in (error.details() or "")
    return error.code() in (codes.UNAVAILABLE, codes.ABORTED, codes.CANCELLED)


class Connection:
    """Thread-safe. With no address it holds the private server."""

    def __init__(self, address: str | None, credentials: Credentials, patience: float) -> None:
        self._private = None
        self._credentials = credentials
        self._patience = patience
        self._has_answered = False
        if address is None:
            self._private = PrivateServer()
            self._credentials = Credentials()
            self._has_answered = True  # Or another client's is still starting.
            address = self._private.address
        self._name = "the private server" if self._private else f"the server at {address}"

        if tls := self._credentials.for_channel(address):
            self.channel = grpc.secure_channel(address, tls, _CHANNEL_OPTIONS)
        else:
            self.channel = grpc.insecure_channel(address, _CHANNEL_OPTIONS)
        self.blobs: Any = BlobsStub(self.channel)
        self.jobs: Any = JobsStub(self.channel)
        self.close = weakref.finalize(self, _close, os.getpid(), self.channel, self._private)

    def metadata(self) -> tuple[tuple[str, str], ...]:
        return self._credentials.for_call()

    def call(self, method: Callable[..., T], request: object) -> T:
        """Makes a call that is harmless to repeat."""
        return self.retry(lambda _: method(request, metadata=self.metadata()))

    def retry(
        self, attempt: Callable[[Callable[[], None]], T], show: OnProgress = lambda _: None
    ) -> T:
        """Repeats `attempt` while its failure may pass, or until `show` raises.

        The attempt calls its argument whenever it has got further, which renews the patience.
        """
        since, pause = time.monotonic(), 0.01

        def advanced() -> None:
            nonlocal since, pause
            self._has_answered = True
            since, pause = time.monotonic(), 0.01

        while True:
            try:
                result = attempt(advanced)
            except grpc.RpcError as error:
                cause = error.details() or error.code().name
                if not _may_pass(error):
                    raise error_for(error.code().value[0], cause) from None
            else:
                advanced()
                return result
            patience = self._patience
            if not self._has_answered:
                patience = min(patience, _FIRST_PATIENCE_SECONDS)
            if not self.close.alive or time.monotonic() - since > patience:
                raise Unreachable(f"cannot reach {self._name}: {cause}")
            show(Progress("reconnecting", 0))
            time.sleep(pause)
            pause = min(2 * pause, 0.5)
            if self._private:
                self._private.revive()


def _close(process: int, channel: grpc.Channel, private: PrivateServer | None) -> None:
    if os.getpid() != process:
        return  # A forked process leaves its parent's connection alone.
    channel.close()
    if private:
        private.release()
