"""DICOM peers for the tests, all on loopback: Orthanc, DCMTK's tools and pynetdicom."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sysconfig
import urllib.request
from io import BytesIO
from pathlib import Path
from unittest import mock

import pydicom
import pynetdicom
from authority import Authority
from harness import BIN, eventually
from pydicom import Dataset, uid
from pynetdicom import evt, sop_class

HOST = "127.0.0.1"
UNPACKED = BIN.parent / "peers/usr"
RESULT_CLASSES = [
    uid.SegmentationStorage,
    uid.ComprehensiveSRStorage,
    uid.SecondaryCaptureImageStorage,
]


def program(name):
    """From scripts/unpack-peers, or installed. Not from PATH, where pynetdicom has namesakes."""
    folders = [UNPACKED / "bin", UNPACKED / "sbin", "/usr/bin", "/usr/sbin"]
    path = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    assert path, f"{name} is absent: run scripts/unpack-peers"
    return path


def environment():
    libraries = UNPACKED / "lib" / sysconfig.get_config_var("MULTIARCH")
    confinement = BIN.parent / "tests/libloopback_only.so"
    assert confinement.exists()
    return {"LD_LIBRARY_PATH": str(libraries), "LD_PRELOAD": str(confinement), "TCP_NODELAY": "1"}


def dcmtk(name, *arguments):
    command = [program(name), *map(str, arguments)]
    return subprocess.run(
        command, env=environment(), capture_output=True, text=True, timeout=300, check=False
    )


@contextlib.contextmanager
def reserved_port():
    """A port that no one else is given, and that refuses callers while nothing of ours listens."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        yield holder.getsockname()[1]


def listening_addresses(port):
    """In the kernel's hexadecimal."""
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    return {row[1][:8] for row in rows if row[3] == "0A" and int(row[1][9:], 16) == port}


def send_at_once(event):
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def only_ask(event):
    """Keeps pynetdicom's thread for requests from taking a quick response and dropping it."""
    take = event.assoc.dimse.get_msg
    event.assoc.dimse.get_msg = lambda block=False: take(block) if block else (None, None)


CALLER = [(evt.EVT_CONN_OPEN, send_at_once), (evt.EVT_CONN_OPEN, only_ask)]


def associate(port, contexts, calling="PACS", called="TOMOSEG", **options):
    entity = pynetdicom.AE(calling)
    entity.acse_timeout = entity.dimse_timeout = entity.network_timeout = 120
    for context in contexts:
        entity.add_requested_context(*context)
    return entity.associate(
        HOST, port, ae_title=called, bind_address=(HOST, 0), evt_handlers=CALLER, **options
    )


def send(port, instances, **options):
    """Stores them on one association, and returns the set of statuses."""
    contexts = {(each.SOPClassUID, each.file_meta.TransferSyntaxUID) for each in instances}
    association = associate(port, contexts, **options)
    assert association.is_established
    statuses = {association.send_c_store(instance).Status for instance in instances}
    association.release()
    return statuses


def send_file(port, path):
    """Stores a file's bytes unread, and returns the status."""
    meta = pydicom.filereader.read_file_meta_info(path)
    association = associate(port, [(meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID)])
    with mock.patch.object(pynetdicom._config, "STORE_SEND_CHUNKED_DATASET", True):
        status = association.send_c_store(path).Status
    association.release()
    return status


class Archive:
    """A PACS made of pynetdicom, which tests can stop and make misbehave."""

    def __init__(self, port, gateway_port):
        self.port = port
        self.gateway_port = gateway_port
        self.holdings = []
        self.received = []
        self.answer = lambda instance: 0
        self.server = None

    def start(self, classes=RESULT_CLASSES, tls=None):
        entity = pynetdicom.AE("PACS")
        entity.require_called_aet = True
        for each in [
            *classes,
            sop_class.StudyRootQueryRetrieveInformationModelFind,
            sop_class.StudyRootQueryRetrieveInformationModelGet,
            sop_class.StudyRootQueryRetrieveInformationModelMove,
        ]:
            entity.add_supported_context(each)
        entity.add_supported_context(uid.CTImageStorage, scu_role=False, scp_role=True)
        entity.add_requested_context(uid.CTImageStorage)
        handlers = [
            (evt.EVT_CONN_OPEN, send_at_once),
            (evt.EVT_C_STORE, self._store),
            (evt.EVT_C_FIND, self._find),
            (evt.EVT_C_GET, self._get),
            (evt.EVT_C_MOVE, self._move),
        ]
        self.server = entity.start_server(
            (HOST, self.port), block=False, evt_handlers=handlers, ssl_context=tls
        )

    def stop(self):
        if self.server:
            self.server.shutdown()
        self.server = None

    def await_objects(self, count):
        eventually(lambda: len(self.received) >= count)
        assert len(self.received) == count
        return self.received

    def retrieve(self, instances):
        for instance in instances:
            yield 0xFF00, instance

    def _matches(self, query):
        return [
            each
            for each in self.holdings
            if each.SeriesInstanceUID == query.SeriesInstanceUID
            and query.StudyInstanceUID in ("", each.StudyInstanceUID)
        ]

    def _store(self, event):
        instance = event.dataset
        instance.file_meta = event.file_meta
        self.received.append(instance)
        return self.answer(instance)

    def _find(self, event):
        for instance in self._matches(event.identifier)[:1]:
            match = Dataset()
            match.StudyInstanceUID = instance.StudyInstanceUID
            match.SeriesInstanceUID = instance.SeriesInstanceUID
            yield 0xFF00, match

    def _get(self, event):
        assert event.identifier.StudyInstanceUID
        matches = self._matches(event.identifier)
        yield len(matches)
        yield from self.retrieve(matches)

    def _move(self, event):
        assert event.move_destination.strip() == "TOMOSEG"
        yield HOST, self.gateway_port, {"evt_handlers": CALLER}
        yield from self._get(event)


class Orthanc:
    """Debian's Orthanc, which knows the gateway as "tomoseg"."""

    def __init__(self, folder, port, http_port, gateway_port, lua=""):
        self.port = port
        self.http_port = http_port
        (folder / "orthanc.lua").write_text(lua)
        settings = {
            "StorageDirectory": str(folder / "storage"),
            "IndexDirectory": str(folder / "storage"),
            "LuaScripts": [str(folder / "orthanc.lua")],
            "Locale": "C.UTF-8",
            "HttpPort": http_port,
            "RemoteAccessAllowed": False,
            "AuthenticationEnabled": False,
            "DicomAet": "PACS",
            "DicomPort": port,
            "DicomCheckModalityHost": True,
            "DicomModalities": {"tomoseg": ["TOMOSEG", HOST, gateway_port]},
            "StableAge": 1,
        }
        (folder / "orthanc.json").write_text(json.dumps(settings))
        log = folder / "orthanc.log"
        with log.open("w") as file:
            command = [program("Orthanc"), folder / "orthanc.json"]
            self.process = subprocess.Popen(command, stderr=file, env=environment())

        def has_started():
            assert self.process.poll() is None, log.read_text()
            return "Orthanc has started" in log.read_text()

        try:
            eventually(has_started)
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.kill()
        self.process.wait()

    def call(self, path, body=None):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        data = None if body is None else json.dumps(body).encode()
        with direct.open(f"http://{HOST}:{self.http_port}{path}", data) as response:
            return response.read()

    def find(self, **query):
        found = self.call("/tools/find", {"Level": "Instance", "Query": query})
        files = (self.call(f"/instances/{each}/file") for each in json.loads(found))
        return [pydicom.dcmread(BytesIO(file)) for file in files]


def make_certificates(folder, names):
    """An authority, and a key and a certificate for each name, all for 127.0.0.1."""
    authority = Authority(folder)
    for name in names:
        authority.issue(name)
    return folder
