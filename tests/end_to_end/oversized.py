"""Requests that are just past each limit of docs/limits.md. None is very large itself, so that a
limit that fails to hold fills no disk."""

import io
import struct
import zipfile
from functools import partial

import numpy as np
from api import blobs, jobs
from callers import WALKS, nrrd, tiny_case


def claiming(*size):
    sizes = " ".join(map(str, size))
    fields = f"type: uint8\ndimension: {len(size)}\nsizes: {sizes}\nencoding: gzip"
    return f"NRRD0004\n{fields}\n\n".encode()


def zip_of(count, declared_size=None, content=b""):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED if content else zipfile.ZIP_STORED) as zip:
        for number in range(count):
            zip.writestr(f"{number}.dcm", content)
        for entry in zip.infolist():
            entry.file_size = declared_size or entry.file_size
    return file.getvalue()


def seeds_with_label(label):
    header = nrrd(np.zeros((16, 16, 16)))[:-4096].replace(b"uint8", b"int32\nendian: little")
    return header + struct.pack("<i", label) + bytes(4 * 4095)


def upload_of(caller, size):
    request = blobs.UploadBlobRequest(blob={"digest": "0" * 64, "size": size})
    return caller.blobs.UploadBlob(iter([request]), **caller.options)


def message_of(caller, size):
    request = blobs.UploadBlobRequest(blob={"digest": "0" * 64, "size": size}, data=bytes(size))
    return lambda: caller.blobs.UploadBlob(iter([request]), **caller.options)


def names_of(caller, size):
    chunks = [{"role": "image", "file_number": i, "name": bytes(size // 4)} for i in range(4)]
    stream = [jobs.RunRequest(chunk=chunk) for chunk in chunks]
    return lambda: list(caller.jobs.Run(iter(stream), **caller.options))


def requests(caller):
    """For each limit, a call and a part of its refusal. The server must allow 1GB of memory."""

    def seeded(settings=WALKS, **files):
        return partial(caller.run, {**tiny_case(0), **files}, seeded=settings)

    inputs = [{"role": "image", "digest": "0" * 64}] * 100_001
    return {
        "Voxels in a volume": (seeded(image=claiming(2048, 2048, 1024)), "too large"),
        "Voxels in a plane": (seeded(image=claiming(16385, 16384, 1)), "too large"),
        "Voxels in all time points": (seeded(image=claiming(512, 512, 512, 513)), "too large"),
        "Memory": (seeded(image=claiming(1000, 1000, 1000)), "allows 1 GB"),
        "Labels": (seeded(seeds=seeds_with_label(65_536)), "65,535"),
        "Walks": (seeded({**WALKS, "walks": 10_001}), "10000 walks"),
        "Bytes in a file": (partial(upload_of, caller, (64 << 30) + 1), "--max-file-size"),
        "Bytes in a message": (message_of(caller, 65 << 20), "larger than max"),
        "Files in a job": (partial(caller.create, inspect={}, inputs=inputs), "100000 files"),
        "Bytes in names": (names_of(caller, 32 << 20), "names take more"),
        "Files in a zip": (seeded(image=zip_of(100_001)), "100000 files"),
        "Bytes in a zip": (seeded(image=zip_of(9, 4_000_000_000, b"a")), "unpacks to more"),
        "A zip that hides its size": (seeded(image=zip_of(1, 10, bytes(30 << 20))), "damaged"),
    }
