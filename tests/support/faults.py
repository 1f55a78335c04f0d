"""Makes a running server's system calls fail, or take long."""

import subprocess
from contextlib import contextmanager

import requests
from grpc_health.v1 import health_pb2, health_pb2_grpc


@contextmanager
def injected(server, calls, effect, *paths):
    """`effect` is strace's, such as error=EIO. With `paths`, only calls on those."""
    command = ["strace", "-f", "-o", "/dev/null", "-e", f"trace={calls}"]
    command += ["-e", f"inject={calls}:{effect}", "-p", str(server.process.pid)]
    command += [word for path in paths for word in ("-P", path)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
        try:
            assert "attached" in strace.stderr.readline()
            yield
        finally:
            strace.terminate()
            strace.communicate()


def readiness(server):
    """Whether gRPC and HTTP each say that they take work."""
    health = health_pb2_grpc.HealthStub(server.channel).Check(health_pb2.HealthCheckRequest())
    serving = health.status == health_pb2.HealthCheckResponse.SERVING
    return serving, requests.get(f"{server.rest.uri}/readyz", timeout=30).ok
