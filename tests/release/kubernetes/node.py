"""Stands in for a kubelet: runs a pod's container as a process, with the programs of this build.

Mount paths become temporary folders, and addresses become free ports on loopback. The image, the
security context and the resource limits play no part.
"""

import os
import re
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPSConnection

from kube import patiently

import aws
import compactor
from contract import BIN
from loopback import free_port

ENTRY_POINTS = {
    "firn": ["/usr/bin/firn-server"],
    "firn-compactor": [sys.executable, "-m", "firn.compactor"],
}


class Node:
    def __init__(self, namespace, folder):
        self.namespace, self.folder, self.started = namespace, folder, []

    def start(self, pod):
        self.started.append(Container(self, pod))
        return self.started[-1]

    def serve(self, count):
        """Starts the server's pods, and waits until they are ready."""
        servers = [self.start(pod) for pod in self.namespace.pods(count)]
        for server in servers:
            server.wait_for("startupProbe")
            server.wait_for("readinessProbe")
        return servers

    def behind(self, service):
        """The running containers that a Service selects."""
        selector = service["spec"]["selector"].items()
        return [c for c in self.started if selector <= c.labels.items() and c.is_running()]

    def resolve(self, address):
        """What the cluster's DNS makes of a headless Service's name and port, as a list."""
        name, port = re.fullmatch(rf"([\w-]+)\.{self.namespace.name}\.svc:(\d+)", address).groups()
        service = self.namespace.get("service", name)
        assert service["spec"]["clusterIP"] == "None"
        return ",".join(f"127.0.0.1:{each.ports[int(port)]}" for each in self.behind(service))

    def close(self):
        for each in self.started:
            with suppress(ProcessLookupError):
                if each.is_running():
                    os.killpg(each.process.pid, signal.SIGKILL)
            each.process.wait()


class Container:
    def __init__(self, node, pod):
        self.node, self.pod = node, pod["spec"]
        self.name, self.labels = pod["metadata"]["name"], pod["metadata"]["labels"]
        (self.spec,) = self.pod["containers"]
        self.root = node.folder / f"{self.name}-{len(node.started)}"
        self.root.mkdir()
        self.ports = {}
        for port in self.spec.get("ports", []):
            self.ports[port["name"]] = self.ports[port["containerPort"]] = free_port()
        volumes = {volume["name"]: volume for volume in self.pod.get("volumes", [])}
        self.mounts = {
            m["mountPath"]: volumes[m["name"]] for m in self.spec.get("volumeMounts", [])
        }
        self.sync_volumes()
        self.environment = self._environment()
        self.log = self.root / "log"
        entry_point = ENTRY_POINTS[self.spec["image"].partition(":")[0]]
        command = self.spec.get("command", entry_point) + self.spec.get("args", [])
        with self.log.open("w") as log:
            self.process = self._spawn(command, stdout=log, stderr=log, start_new_session=True)

    def path(self, mount):
        """A claim's folder is shared, and outlives the pod."""
        claim = self.mounts[mount].get("persistentVolumeClaim")
        return self.node.folder / claim["claimName"] if claim else self.root / mount.lstrip("/")

    def _remap(self, text):
        text = re.sub(r"0\.0\.0\.0:(\d+)", lambda m: f"127.0.0.1:{self.ports[int(m[1])]}", text)
        if not self.mounts:
            return text
        mounts = "|".join(map(re.escape, self.mounts))
        return re.sub(rf"(?<![\w/])({mounts})\b", lambda m: str(self.path(m[1])), text)

    def sync_volumes(self):
        for mount, volume in self.mounts.items():
            files = {}
            if source := volume.get("configMap"):
                data = self.node.namespace.get("configmap", source["name"])["data"]
                files = {name: self._remap(text) for name, text in data.items()}
            elif source := volume.get("secret"):
                data = self.node.namespace.secret(source["secretName"])
                files = {item["path"]: data[item["key"]] for item in source["items"]}
            self.path(mount).mkdir(parents=True, exist_ok=True)
            for name, text in files.items():
                (self.root / "new").write_text(text)
                (self.root / "new").rename(self.path(mount) / name)

    def _environment(self):
        assert self.pod["enableServiceLinks"] is False, "the kubelet would add FIRN_* variables"
        namespace = self.node.namespace
        variables = {k: v for k, v in aws.environment().items() if k.startswith("AWS_")}
        variables = compactor.environment(variables | {"PATH": f"{BIN}:/usr/bin:/bin"})
        for source in self.spec.get("envFrom", []):
            variables |= namespace.secret(source["secretRef"]["name"])
        for each in self.spec.get("env", []):
            if source := each.get("valueFrom", {}).get("secretKeyRef"):
                variables[each["name"]] = namespace.secret(source["name"])[source["key"]]
            else:
                variables[each["name"]] = self._remap(each["value"])
        if "FIRN_SERVER" in variables:
            variables["FIRN_SERVER"] = self.node.resolve(variables["FIRN_SERVER"])
        return variables

    def _spawn(self, command, **options):
        command = [command[0].removeprefix("/usr/bin/"), *map(self._remap, command[1:])]
        return subprocess.Popen(command, env=self.environment, cwd=self.root, **options)

    def exec(self, *command):
        assert self._spawn(command).wait(60) == 0

    def is_running(self):
        return self.process.poll() is None

    def passes(self, probe):
        assert self.is_running(), self.log.read_text()[-4000:]
        probe = self.spec[probe]
        get = probe.get("httpGet")
        address = "127.0.0.1", self.ports[(get or probe["tcpSocket"])["port"]]
        timeout = probe["timeoutSeconds"]
        with suppress(OSError):
            if not get:
                socket.create_connection(address, timeout).close()
                return True
            if get["scheme"] == "HTTPS":  # The kubelet checks no certificate.
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
                connection = HTTPSConnection(*address, timeout=timeout, context=context)
            else:
                connection = HTTPConnection(*address, timeout=timeout)
            with closing(connection):
                connection.request("GET", get["path"])
                return 200 <= connection.getresponse().status < 400
        return False

    def wait_for(self, probe):
        patiently(lambda: self.passes(probe))

    def finish(self, seconds=120):
        """Waits for it to succeed, and returns its log."""
        assert self.process.wait(seconds) == 0, self.log.read_text()[-4000:]
        return self.log.read_text()

    def delete(self):
        """It must end by itself within the grace period."""
        if hook := self.spec.get("lifecycle", {}).get("preStop"):
            self.exec(*hook["exec"]["command"])
        self.process.terminate()
        return self.finish(self.pod["terminationGracePeriodSeconds"])
