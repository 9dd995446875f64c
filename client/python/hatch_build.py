"""Generates `tomoseg.v1` from the repository's proto/, and states the versions that it needs.

An sdist carries the generated files and those versions, and is built as it is.
"""

import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE / "../.."
STUBS = HERE / "src/tomoseg/v1"


def generate_stubs() -> None:
    shutil.rmtree(STUBS, ignore_errors=True)
    proto = REPOSITORY / "proto"
    files = [
        path.relative_to(proto).as_posix() for path in sorted(proto.glob("tomoseg/v1/*.proto"))
    ]
    outputs = [f"--{kind}_out={HERE / 'src'}" for kind in ("python", "pyi", "grpc_python")]
    command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", *outputs, *files]
    subprocess.run(command, cwd=proto, check=True)
    (STUBS / "__init__.py").write_text('"""The messages and services of the gRPC API."""\n')


class Stubs(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        generate_stubs()
        header = (STUBS / "job_pb2.py").read_text()
        (protobuf,) = re.findall(r"^# Protobuf Python Version: (\S+)", header, re.MULTILINE)
        metadata["dependencies"] = [
            f"grpcio>={version('grpcio-tools')}",
            "numpy>=1.24",
            f"protobuf>={protobuf}",
        ]


class Licence(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (HERE / "LICENSE").exists():
            return  # An sdist, where it is found as usual.
        table = "force_include" if self.target_name == "sdist" else "extra_metadata"
        build_data[table][str(REPOSITORY / "LICENSE")] = "LICENSE"
