"""Compiles the repository's proto/ into the package `temper.v1` while a wheel is built."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileProtos(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        protos = Path(self.root).parent / "proto"
        # An editable install imports from src/, so its generated code must be there too.
        out = Path(self.root, "src") if version == "editable" else Path(self.scratch.name)
        flags = [f"--proto_path={protos}", f"--python_out={out}", f"--pyi_out={out}"]
        sources = sorted(protos.glob("temper/v1/*.proto"))
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *flags, *sources], check=True)

        package = out / "temper/v1"
        (package / "__init__.py").write_text('"""The messages of Temper\'s gRPC API."""\n')
        if version != "editable":
            build_data["force_include"][str(package)] = "temper/v1"
        code = (package / "run_pb2.py").read_text()
        (compiler,) = re.findall(r"Protobuf Python Version: ([0-9.]+)", code)
        build_data["dependencies"].append(f"protobuf>={compiler}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
