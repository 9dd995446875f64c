"""Uploads and downloads that go on from where a broken stream stopped."""

import hashlib
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._connection import Connection
from .errors import Cancelled, Error, NotFound, OverLimit, Refused
from .progress import OnProgress, Progress
from .v1.blobs_pb2 import (
    Blob,
    DownloadBlobRequest,
    GetBlobRequest,
    UploadBlobRequest,
)

CHUNK_BYTES = 1 << 20
# Each file costs two round trips and a sync of the server's disk, which overlap.
_STREAMS = 4
_POLL_SECONDS = 0.1


def _check(stop: threading.Event | None) -> None:
    if stop and stop.is_set():
        raise Cancelled("the upload was interrupted")


@dataclass(eq=False)
class Source:
    """The bytes of one blob."""

    content: Path | memoryview | None
    """None if only the server has them."""
    size: int
    name: bytes = b""
    """See Input.name in spec.proto."""
    digest: str = ""
    """Empty until `hashed` is called."""

    def hashed(self, stop: threading.Event | None = None) -> str:
        if not self.digest:
            digest = hashlib.sha256()
            for chunk in self.chunks():
                _check(stop)
                digest.update(chunk)
            self.digest = digest.hexdigest()
        return self.digest

    def chunks(self, offset: int = 0) -> Iterator[bytes | memoryview]:
        starts = range(offset, self.size, CHUNK_BYTES)
        if self.content is None:
            raise NotFound("the server no longer has the result")
        if isinstance(self.content, memoryview):
            yield from (self.content[start : start + CHUNK_BYTES] for start in starts)
            return
        try:
            with self.content.open("rb") as file:
                file.seek(offset)
                for start in starts:
                    count = min(CHUNK_BYTES, self.size - start)
                    if len(chunk := file.read(count)) < count:
                        raise Refused("it became shorter while it was being read")
                    yield chunk
        except OSError as error:
            raise Refused(error.strerror) from None


@dataclass
class _Upload:
    connection: Connection
    source: Source
    stop: threading.Event
    sent: int = 0
    stored: int = -1
    call: Any = field(default=None, init=False)
    failure: Error | None = field(default=None, init=False)

    def run(self) -> None:
        try:
            self.source.hashed(self.stop)
            self.connection.retry(self._attempt, lambda _: _check(self.stop))
        except (Refused, OverLimit) as error:
            content = self.source.content
            raise type(error)(
                f"{content if isinstance(content, Path) else 'an array'}: {error}"
            ) from None
        self.sent = self.source.size

    def _attempt(self, advanced: Callable[[], None]) -> None:
        blobs, metadata = self.connection.blobs, self.connection.metadata()
        status = blobs.GetBlob(GetBlobRequest(digest=self.source.digest), metadata=metadata)
        if status.stored_bytes > self.stored:
            self.stored = status.stored_bytes
            advanced()
        if status.complete:
            return
        self.call = call = blobs.UploadBlob.future(
            self._requests(status.stored_bytes), metadata=metadata
        )
        status = call.result()
        if self.failure:
            raise self.failure
        if not status.complete:
            raise Error("the server did not keep the upload")

    def _requests(self, offset: int) -> Iterator[UploadBlobRequest]:
        """Runs in a thread of gRPC's, which would only log an exception."""
        self.sent = offset
        yield UploadBlobRequest(
            blob=Blob(digest=self.source.digest, size=self.source.size), offset=offset
        )
        try:
            for chunk in self.source.chunks(offset):
                _check(self.stop)
                yield UploadBlobRequest(data=bytes(chunk))
                self.sent += len(chunk)
        except Error as error:
            self.failure = error


def upload(connection: Connection, sources: Sequence[Source], show: OnProgress) -> None:
    """Sends what the server lacks of each source, and sets its digest."""
    stop = threading.Event()
    uploads = [_Upload(connection, source, stop) for source in sources]
    total = max(1, sum(source.size for source in sources))
    pool = ThreadPoolExecutor(_STREAMS, "tomoseg-upload")
    try:
        pending = {pool.submit(each.run) for each in uploads}
        while pending:
            show(Progress("uploading", sum(each.sent for each in uploads) / total))
            done, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)
        for each in uploads:
            if each.call:
                each.call.cancel()
                each.call = None  # It refers back to the upload, and so to a copy of an array.


def download(
    connection: Connection, blob: Blob, write: Callable[[int, bytes], object], show: OnProgress
) -> None:
    """Calls `write(offset, chunk)` for each chunk in order, and verifies the digest."""
    digest = hashlib.sha256()
    offset = 0

    def attempt(advanced: Callable[[], None]) -> None:
        nonlocal offset
        request = DownloadBlobRequest(digest=blob.digest, offset=offset)
        stream = connection.blobs.DownloadBlob(request, metadata=connection.metadata())
        try:
            for response in stream:
                chunk = response.data
                write(offset, chunk)
                digest.update(chunk)
                offset += len(chunk)
                advanced()
                show(Progress("downloading", offset / max(1, blob.size)))
        finally:
            stream.cancel()

    connection.retry(attempt, show)
    if digest.hexdigest() != blob.digest:
        raise Error("the result does not match its digest")
