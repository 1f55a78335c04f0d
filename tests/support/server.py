"""A real firn-server process on loopback."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import grpc

from contract import BIN, Stub, pb
from rest import Rest


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.002)
    return result


def refusal(command, **variables):
    """The one line with which the server refuses to start."""
    environment = os.environ | variables
    result = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=30, check=False
    )
    assert result.returncode > 0
    (line,) = (result.stdout + result.stderr).splitlines()
    return line


class Server:
    def __init__(self, folder, *flags):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.warehouse = folder / "warehouse"
        self.log = folder / "server.log"
        self.flags = flags
        self.process = None

    def command(self, grpc_port=0, http_port=0):
        return [
            BIN / "firn-server",
            *("--data-dir", self.folder / "data", "--warehouse", self.warehouse),
            *("--grpc-listen", f"127.0.0.1:{grpc_port}", "--http-listen", f"127.0.0.1:{http_port}"),
            *self.flags,
        ]

    def start(self, port=0, http_port=0, under=()):
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*under, *self.command(port, http_port)], stderr=log)
        ready = eventually(self._ready)
        self.port, self.http_port = int(ready[1]), int(ready[2])
        self.address = f"127.0.0.1:{self.port}"
        self.channel = grpc.insecure_channel(self.address, [("grpc.use_local_subchannel_pool", 1)])
        self.stub = Stub(self.channel)
        self.rest = Rest(self.http_port)
        return self

    def _ready(self):
        assert self.process.poll() is None, self.log.read_text()
        return re.search(r"gRPC on [\d.]+:(\d+), HTTP on [\d.]+:(\d+)", self.log.read_text())

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        code = self.process.wait(60)
        log = self.log.read_text(errors="replace")
        assert not re.search("Sanitizer|runtime error|broken invariant", log), log[-8000:]
        return code

    def kill(self):
        return self.stop(signal.SIGKILL)

    def peak_mib(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024

    def call(self, method, **fields):
        return getattr(self.stub, method)(getattr(pb, f"{method}Request")(**fields), timeout=60)

    def cli(self, *arguments, stdin=None):
        command = [BIN / "firn", "--server", self.address, *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
