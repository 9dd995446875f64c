import contextlib
import importlib
from types import SimpleNamespace

import peers
import pytest
from harness import Server, tomoseg
from pacs_site import Site
from postgres import Postgres


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(folder / "home"))
        patch.delenv("TOMOSEG_SERVER", raising=False)
        tomoseg("example", folder)
    paths = {name: folder / f"{name}.nii.gz" for name in ("image", "seeds", "truth")}
    return SimpleNamespace(**paths, inputs=[paths["image"], paths["seeds"]])


@pytest.fixture(autouse=True)
def private_store(tmp_path_factory, tmp_path, monkeypatch):
    """Each test runs in an empty folder, with a data folder of its own."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_DATA_HOME", str(home))
    monkeypatch.delenv("TOMOSEG_SERVER", raising=False)
    monkeypatch.chdir(tmp_path)
    return home / "tomoseg/private"


@pytest.fixture
def start_server(tmp_path_factory, monkeypatch):
    """Starts a server that the test's commands then use."""
    servers = []

    def start(*options):
        servers.append(Server(tmp_path_factory.mktemp("server"), *options))
        monkeypatch.setenv("TOMOSEG_SERVER", servers[-1].address)
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """For the tests of a file that leave their server as it is."""
    server = Server(tmp_path_factory.mktemp("server"))
    yield server
    server.stop()


@pytest.fixture
def on_shared_server(private_store, shared_server, monkeypatch):
    """The test's commands use it."""
    monkeypatch.setenv("TOMOSEG_SERVER", shared_server.address)


@pytest.fixture
def client(shared_server):
    """The Python client, which only its own tests need to have installed."""
    with importlib.import_module("tomoseg").Client(shared_server.address) as client:
        yield client


@pytest.fixture(scope="module")
def postgres():
    with contextlib.closing(Postgres()) as server:
        yield server


@pytest.fixture
def reserve():
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(peers.reserved_port())


@pytest.fixture
def site(reserve, start_server):
    """Whatever a test does, it must leave no patient's name or id in the log or the metrics."""
    site = Site(start_server, reserve(), reserve())
    yield site
    if site.server:
        site.check_privacy()


@pytest.fixture
def archive(site):
    archive = peers.Archive(site.pacs_port, site.port)
    archive.start()
    yield archive
    archive.stop()


@pytest.fixture
def start_orthanc(site, reserve, tmp_path):
    with contextlib.ExitStack() as stack:

        def start(lua=""):
            orthanc = peers.Orthanc(tmp_path, site.pacs_port, reserve(), site.port, lua)
            stack.callback(orthanc.stop)
            for port in (orthanc.port, orthanc.http_port):
                assert peers.listening_addresses(port) == {"0100007F"}
            return orthanc

        yield start
