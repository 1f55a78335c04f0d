"""`firn-compactor` as a process."""

import os
import subprocess
import sys
from contextlib import contextmanager

import requests

from contract import ROOT
from loopback import free_port
from monitoring import Scrape
from waiting import eventually


def command(server, *flags):
    return [sys.executable, "-m", "firn.compactor", "--server", server.address, *map(str, flags)]


def environment(base=os.environ):
    return {**base, "PYTHONPATH": str(ROOT / "client/python/src")}


def once(server, *flags, env=os.environ):
    options = {"capture_output": True, "text": True, "env": environment(env)}
    return subprocess.run(command(server, *flags), check=False, **options)


class Compactor:
    def __init__(self, process, port):
        self.process, self._url = process, f"http://127.0.0.1:{port}/metrics"

    def total(self, name, **labels):
        """A metric, or zero while the process is starting."""
        try:
            text = requests.get(self._url, timeout=30).text
        except requests.ConnectionError:
            assert self.process.poll() is None
            return 0
        return Scrape(text).total(f"firn_compactor_{name}", **labels)

    def await_pass(self):
        """Returns once it has gone through all tables from the start."""
        for _ in range(2):
            last = self.total("last_pass_timestamp_seconds")
            eventually(lambda last=last: self.total("last_pass_timestamp_seconds") > last, 60)


@contextmanager
def running(server, *flags, env=os.environ):
    port = free_port()
    words = command(server, "--metrics-listen", f"127.0.0.1:{port}", *flags)
    with subprocess.Popen(words, env=environment(env)) as process:
        try:
            yield Compactor(process, port)
        finally:
            process.terminate()
