"""Flink SQL on a mini cluster, with Iceberg's runtime jar."""

import json
from collections import Counter

import pytest
from crashes import COLUMNS, STREAM, Jvm, Trial, jars

from contract import ROOT, pb
from java import PLUGIN, plugin_jar
from tables import BY_REGION, Table, schema, spec

# A key's ids come in several batches, so its row is replaced within checkpoints and across them.
IDS_PER_KEY = 25

# For Kryo. Flink's distribution passes these too.
OPENS = [f"--add-opens=java.base/java.{each}=ALL-UNNAMED" for each in ("lang", "nio", "util")]
SETTINGS = {
    "jobmanager.bind-host": "127.0.0.1",
    "taskmanager.bind-host": "127.0.0.1",
    "taskmanager.host": "127.0.0.1",
    "rest.bind-address": "127.0.0.1",
    "rest.address": "127.0.0.1",
    "parallelism.default": 2,
    "execution.checkpointing.interval": "1s",
    "restart-strategy.type": "fixed-delay",
    "restart-strategy.fixed-delay.attempts": 30,
}


def upsert_table(server, format_version):
    table = Table(server)
    table.call(
        "CreateTable",
        schema_json=json.dumps(json.loads(schema(*COLUMNS)) | {"identifier-field-ids": [1, 2]}),
        partition_spec_json=spec(BY_REGION),
        properties={"format-version": str(format_version), "write.upsert.enabled": "true"},
    )
    return table


class Job:
    """Appends each id that it is fed to some tables, and upserts a count by key into others."""

    def __init__(self, folder, appends, upserts, sink, with_jar):
        self.folder, self.appends, self.upserts = folder, appends, upserts
        self.sink, self.with_jar = sink, with_jar
        self.inbox, self.checkpoints = folder / "inbox", folder / "checkpoints"
        self.inbox.mkdir()
        self.class_path = [*jars("flink"), ROOT / "build" / "flink" / "test-classes"]
        self.class_path += [plugin_jar()] if with_jar else []

    def feed(self, ids):
        draft = self.folder / "draft"
        draft.write_text("\n".join(json.dumps({"id": i}) for i in ids))
        draft.rename(self.inbox / f"{ids[0]}.json")

    def rows_for(self, table, ids):
        if table in self.upserts:
            return Counter(i // IDS_PER_KEY for i in ids).items()
        return [(i, 1) for i in ids]

    def start(self):
        """From the newest checkpoint, if there is one."""
        settings = SETTINGS | {
            "execution.checkpointing.dir": self.checkpoints.as_uri(),
            "table.exec.iceberg.use-v2-sink": self.sink == "IcebergSink",
        }
        if complete := [file.parent for file in self.checkpoints.glob("*/chk-*/_metadata")]:
            newest = max(complete, key=lambda each: int(each.name.removeprefix("chk-")))
            settings["execution.state-recovery.path"] = newest.as_uri()
        (self.folder / "config.yaml").write_text(json.dumps(settings))
        arguments = *OPENS, "firn.SqlScript", self.folder
        return Jvm(self.folder / "flink.log", self.class_path, *arguments, *self._statements())

    def _statements(self):
        kind = f"'catalog-impl' = '{PLUGIN}'" if self.with_jar else "'catalog-type' = 'rest'"
        counts = f"SELECT id / {IDS_PER_KEY}, 'eu', count(*) FROM ids GROUP BY id / {IDS_PER_KEY}"
        inserts = [f"INSERT INTO firn.{each} SELECT id, 'eu', 1 FROM ids;" for each in self.appends]
        inserts += [f"INSERT INTO firn.{each} {counts};" for each in self.upserts]
        uri = self.appends[0].server.rest.uri
        return [
            f"""CREATE CATALOG firn WITH ('type' = 'iceberg', {kind},
                'uri' = '{uri}', 'header.X-Firn-Writer' = '{STREAM}')""",
            f"""CREATE TABLE ids (id BIGINT NOT NULL) WITH ('connector' = 'filesystem',
                'path' = '{self.inbox}', 'format' = 'json', 'source.monitor-interval' = '200ms')""",
            f"EXECUTE STATEMENT SET BEGIN {' '.join(inserts)} END",
        ]


@pytest.mark.parametrize("with_jar", [False, True], ids=["stock", "jar"])
@pytest.mark.parametrize("sink", ["FlinkSink", "IcebergSink"])
def test_every_row_is_there_once_after_kills(start_server, tmp_path, sink, with_jar):
    server = start_server()
    appends = [Table(server).create(COLUMNS, format_version=version) for version in (2, 3)]
    upserts = [upsert_table(server, version) for version in (2, 3)]
    job = Job(tmp_path, appends, upserts, sink, with_jar)

    Trial(appends + upserts, job.feed, with_jar).run(job.start, job.rows_for)
    for table in upserts:
        deletes = {file.content for task in table.tasks() for file in task.delete_files}
        assert deletes == {pb.FILE_CONTENT_EQUALITY_DELETES, pb.FILE_CONTENT_POSITION_DELETES}
