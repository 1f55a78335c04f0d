"""Iceberg's sink connector, in a Kafka Connect worker beside a real broker."""

import json
import socket

import pytest
import requests
from crashes import COLUMNS, STREAM, Jvm, Trial, jars

from java import PLUGIN, plugin_jar
from loopback import free_port
from tables import Table, fresh_name

# These say how long the consumers and transactions of a killed worker hold up the next one.
SESSION = {"session.timeout.ms": 6000, "heartbeat.interval.ms": 1000}
TRANSACTION = {"transaction.timeout.ms": 10_000}


def kafka(folder, main, *arguments):
    return Jvm(folder / f"{main}.log", jars("kafka"), main, *arguments)


def write_properties(path, settings):
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    return path


def prefixed(prefix, settings):
    return {f"{prefix}.{key}": value for key, value in settings.items()}


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """Its address."""
    folder, port = tmp_path_factory.mktemp("kafka"), free_port()
    address, controller = f"127.0.0.1:{port}", f"127.0.0.1:{free_port()}"
    settings = {
        "node.id": 1,
        "process.roles": "broker,controller",
        "listeners": f"PLAINTEXT://{address},CONTROLLER://{controller}",
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"1@{controller}",
        "log.dirs": folder / "data",
        "num.partitions": 2,
        "group.initial.rebalance.delay.ms": 0,
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    }
    file = write_properties(folder / "server.properties", settings)
    with kafka(folder, "kafka.tools.StorageTool", "format", "-t", "firn", "-c", file) as tool:
        assert tool.process.wait() == 0, tool.log.read_text()
    with kafka(folder, "kafka.Kafka", file) as running:
        running.wait_for(lambda: is_listening(port))
        yield address


class Worker:
    """A standalone worker, whose connector copies a topic to all of `tables` with two tasks."""

    def __init__(self, folder, broker, topic, tables, with_jar):
        self.folder, self.uri = folder, f"http://127.0.0.1:{free_port()}"
        self.name = topic
        plugin = folder / "plugins" / "iceberg"
        plugin.mkdir(parents=True)
        for jar in jars("connector") + ([plugin_jar()] if with_jar else []):
            (plugin / jar.name).symlink_to(jar)

        worker = {
            "bootstrap.servers": broker,
            "listeners": self.uri,
            "plugin.path": plugin.parent,
            "plugin.discovery": "service_load",
            "offset.storage.file.filename": folder / "offsets",
            "offset.flush.interval.ms": 1000,  # An idle task answers its coordinator this often.
            "key.converter": "org.apache.kafka.connect.storage.StringConverter",
            "value.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter.schemas.enable": "false",
            **prefixed("consumer", SESSION),
        }
        catalog = {"catalog-impl": PLUGIN} if with_jar else {"type": "rest"}
        catalog |= {"uri": tables[0].server.rest.uri, "header.X-Firn-Writer": STREAM}
        connector = {
            "name": self.name,
            "connector.class": "org.apache.iceberg.connect.IcebergSinkConnector",
            "tasks.max": 2,
            "topics": topic,
            "iceberg.tables": ",".join(map(str, tables)),
            "iceberg.control.topic": f"{topic}-control",
            "iceberg.control.commit.interval-ms": 1000,
            "iceberg.control.commit.timeout-ms": 5000,
            **prefixed("iceberg.catalog", catalog),
            **prefixed("iceberg.kafka", SESSION | TRANSACTION),
        }
        self.files = [
            write_properties(folder / "worker.properties", worker),
            write_properties(folder / "connector.properties", connector),
        ]

    def start(self):
        return kafka(self.folder, "org.apache.kafka.connect.cli.ConnectStandalone", *self.files)

    def restart_failed_tasks(self):
        """A task fails if it cannot load its table, and Connect does not restart it unasked."""
        url = f"{self.uri}/connectors/{self.name}/restart?includeTasks=true&onlyFailed=true"
        requests.post(url, timeout=60).raise_for_status()


@pytest.mark.parametrize("with_jar", [False, True], ids=["stock", "jar"])
def test_every_row_is_there_once_after_kills(start_server, broker, tmp_path, with_jar):
    server, topic = start_server(), fresh_name()
    tables = [Table(server).create(COLUMNS, format_version=version) for version in (2, 3)]
    worker = Worker(tmp_path, broker, topic, tables, with_jar)
    options = "--bootstrap-server", broker, "--topic", topic, "--reader-property", "parse.key=true"

    with kafka(tmp_path, "org.apache.kafka.tools.ConsoleProducer", *options) as producer:

        def feed(ids):
            records = (f"{i}\t{json.dumps({'id': i, 'region': 'eu', 'n': 1})}" for i in ids)
            print(*records, sep="\n", file=producer.process.stdin, flush=True)

        trial = Trial(tables, feed, with_jar)
        trial.run(worker.start, lambda _, ids: [(i, 1) for i in ids], worker.restart_failed_tasks)
