"""tomoseg outside its checkout: `cmake --install`, the Debian packages and the examples."""

import os
import re
import subprocess
from pathlib import Path

import drawn_ct
import highdicom
import numpy as np
import pytest
from harness import BIN, ROOT, dice, eventually, read, tomoseg, write
from tools import needs, run

BUILD = BIN.parent


def install(folder, *options):
    """Moves the tree afterwards, so that nothing can rely on its prefix."""
    run("cmake", "--install", BUILD, "--prefix", folder / "prefix", *options)
    return (folder / "prefix").rename(folder / "moved here")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("install"))


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return {path.name.split("_")[0]: path for path in folder.glob("*.deb")}


@pytest.fixture(scope="module")
def unpacked_server(packages, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    run("dpkg-deb", "--extract", packages["tomoseg-server"], root)
    return root


def assert_segments(example, path):
    assert dice(read(path) > 0, read(example.truth) > 0) > 0.9


def test_the_installed_command_finds_its_server_through_a_link(prefix, example):
    Path("link").symlink_to(prefix / "bin/tomoseg")
    run("./link", "seeded", *example.inputs, "-o", "labels.nii.gz")
    assert_segments(example, "labels.nii.gz")


def test_the_installed_worker_finds_its_weights_and_dictionary(prefix, monkeypatch):
    monkeypatch.delenv("DCMDICTPATH", raising=False)
    ct = drawn_ct.save(drawn_ct.series(), Path("ct"))
    run(prefix / "bin/tomoseg", "vertebrae", ct, "-o", "seg.dcm")
    assert highdicom.seg.segread("seg.dcm").pixel_array.any()


def test_nothing_installed_leads_back_to_the_checkout(prefix):
    for path in prefix.rglob("*.cmake"):
        assert str(ROOT) not in path.read_text()
    for program in (prefix / "bin").iterdir():
        assert not re.search("RPATH|RUNPATH", run("readelf", "--dynamic", program))


def test_a_client_alone_says_what_to_do(tmp_path, example, start_server):
    client = install(tmp_path, "--component", "client") / "bin/tomoseg"
    command = [client, "seeded", *example.inputs, "-o", "labels.nii.gz"]
    refused = subprocess.run(command, capture_output=True, text=True)
    (line,) = refused.stderr.splitlines()
    assert refused.returncode == 2
    assert "install" in line and "--server" in line

    start_server()
    run(*command)
    assert_segments(example, "labels.nii.gz")


def test_the_cpp_example_builds_against_the_installed_package(prefix, example, server):
    own_header = Path("include/base/file.h").absolute()
    own_header.parent.mkdir(parents=True)
    own_header.write_text("#error The user's header was taken for ours.\n")
    source = prefix / "share/doc/tomoseg/examples/cpp"
    flags = f"-DCMAKE_CXX_FLAGS=-I{own_header.parents[1]}"
    run("cmake", "-S", source, "-B", "build", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", flags)
    run("cmake", "--build", "build")
    run("build/segment", server.address, *example.inputs, "labels.nii.gz")
    assert_segments(example, "labels.nii.gz")


@needs("grpcurl")
def test_the_grpcurl_example_sends_a_file_in_several_chunks(example, server):
    image = write(Path("image.nii"), read(example.image).astype(np.float64))
    seeds = write("seeds.nii", read(example.seeds))
    assert image.stat().st_size > 2 << 20
    script = ROOT / "examples/grpcurl/segment"
    run(script, server.address, image, seeds, "labels.nii.gz")
    tomoseg("seeded", image, seeds, "-o", "expected.nii.gz")
    assert np.array_equal(read("labels.nii.gz"), read("expected.nii.gz"))

    assert subprocess.run([script, server.address, image, os.devnull, "none.nii.gz"]).returncode
    assert not list(Path().glob("none*"))


def test_only_the_server_package_brings_the_engine_s_libraries(packages):
    depends = {name: run("dpkg-deb", "--field", path, "Depends") for name, path in packages.items()}
    assert depends.keys() == {"tomoseg-client", "tomoseg-server", "libtomoseg-dev"}
    for library in ("libdcmtk", "libdnnl", "libsqlite"):
        assert [name for name in depends if library in depends[name]] == ["tomoseg-server"]
    assert "libgrpc++" in depends["tomoseg-client"]
    assert "-dev" not in depends["tomoseg-client"] + depends["tomoseg-server"]


@needs("lintian")
def test_lintian_passes_the_packages(packages):
    # The manual and the changelog are Markdown.
    expected = "no-manual-page,no-changelog"
    run("lintian", "--fail-on", "error,warning", "--suppress-tags", expected, *packages.values())


@needs("systemd-analyze")
def test_systemd_accepts_the_unit_and_finds_it_confined(unpacked_server):
    text = (unpacked_server / "lib/systemd/system/tomoseg-server.service").read_text()
    unit = Path("tomoseg-server.service").absolute()
    unit.write_text(text.replace("/usr/bin/", f"{unpacked_server}/usr/bin/"))
    run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit)
    run("systemd-analyze", "security", "--offline=yes", "--threshold=25", unit)


def test_the_packaged_settings_serve_on_a_private_socket(unpacked_server, example):
    settings = unpacked_server / "etc/tomoseg/server.toml"
    program = unpacked_server / "usr/bin/tomoseg-server"
    with subprocess.Popen([program, "--config", settings, "--data", "data"]) as server:
        try:
            eventually(Path("data/run/socket").exists)
            tomoseg("seeded", *example.inputs, "-o", "l.nii", "--server", "unix:data/run/socket")
        finally:
            server.terminate()
    assert server.returncode == 0
    assert_segments(example, "l.nii")
