"""The Python package as users get it: in fresh environments, away from the checkout."""

import email
import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from harness import BIN, ROOT, dice, read


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def sources():
    """A copy of what the package is made from, with nothing generated."""
    folder = Path("sources").resolve()
    shutil.copytree(ROOT / "proto", folder / "proto")
    generated = shutil.ignore_patterns("v1", "__pycache__", "dist")
    shutil.copytree(ROOT / "client/python", folder / "client/python", ignore=generated)
    for name in ("CMakeLists.txt", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def install_and_run_example(sources, example, *requirements, **variables):
    venv.create("fresh")
    pip = [sys.executable, "-m", "pip", "--python", "fresh/bin/python"]
    run(*pip, "install", "--no-compile", *requirements)
    shutil.rmtree(sources)
    shutil.copy(ROOT / "examples/python/segment.py", ".")
    run("fresh/bin/python", "-I", "segment.py", "labels.nii.gz", env=os.environ | variables)
    assert dice(read("labels.nii.gz") > 0, read(example.truth) > 0) > 0.9


def test_the_wheel_from_the_sdist_with_the_oldest_libraries_that_it_allows(sources, example):
    run(sys.executable, "-m", "build", "--outdir", "dist", sources / "client/python")
    (wheel,) = Path("dist").glob("tomoseg-*-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        files = {Path(name).name: name for name in archive.namelist()}
        metadata = email.message_from_bytes(archive.read(files["METADATA"]))
    assert {"py.typed", "report_pb2.pyi", "napari.yaml", "LICENSE"} <= files.keys()
    needs = [each for each in metadata.get_all("Requires-Dist") if "extra" not in each]
    assert [each.split(">=")[0] for each in needs] == ["grpcio", "numpy", "protobuf"]
    # The oldest NumPy has no wheels for later Pythons.
    oldest = [
        n.replace(">=", "==") for n in needs if sys.version_info < (3, 12) or "numpy" not in n
    ]
    install_and_run_example(sources, example, wheel, *oldest, PATH=str(BIN))


def test_pip_installs_from_a_git_url(sources, example, shared_server):
    git = ["git", "-C", sources, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *arguments)
    url = f"git+{sources.as_uri()}#subdirectory=client/python"
    install_and_run_example(sources, example, url, TOMOSEG_SERVER=shared_server.address)
