"""The gRPC contract, compiled on import from proto/."""

import importlib
import multiprocessing
import os
from pathlib import Path

import grpc_tools.protoc

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / os.environ.get("FIRN_BUILD", "build") / "bin"


def _compile():
    out = ROOT / "build" / "python"
    out.mkdir(parents=True, exist_ok=True)
    includes = [f"-I{ROOT / 'proto'}", f"-I{Path(grpc_tools.__file__).parent / '_proto'}"]
    protos = map(str, (ROOT / "proto" / "firn" / "v1").glob("*.proto"))
    outputs = [f"--python_out={out}", f"--grpc_python_out={out}"]
    assert grpc_tools.protoc.main(["protoc", *includes, *outputs, *protos]) == 0
    importlib.invalidate_caches()


class _Messages:
    """Every message and enum value of firn.v1, under one name."""

    def __init__(self):
        for module in ("files", "commit", "catalog"):
            vars(self).update(vars(importlib.import_module(f"firn.v1.{module}_pb2")))


if multiprocessing.current_process().name == "MainProcess":  # Children would race each other.
    _compile()
pb = _Messages()
Stub = importlib.import_module("firn.v1.catalog_pb2_grpc").CatalogServiceStub
