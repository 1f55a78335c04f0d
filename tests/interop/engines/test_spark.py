"""Spark SQL, alone and beside gRPC writers."""

import os
import time
from datetime import UTC, datetime

import pytest

from contract import pb
from lake import Appender, ids, load, rows, write
from tables import SNAPSHOT, append, at_once, change, local
from windows import LONG_WINDOW, spend_budget
from writer import Writer

FOUR_ROWS = "SELECT id, IF(id < 3, 'eu', 'us') AS region FROM range(1, 5)"


def create(sql, **properties):
    pairs = ", ".join(f"'{key}' = '{value}'" for key, value in {"a": "b", **properties}.items())
    sql(f"CREATE TABLE $t PARTITIONED BY (region) TBLPROPERTIES ({pairs}) AS {FOUR_ROWS}")


def now():
    return f"TIMESTAMP '{datetime.now(UTC).isoformat()}'"


def age_files(table):
    """Spark removes no orphan that is under a day old."""
    for file in local(table.get().location).rglob("*"):
        os.utime(file, (0, 0))


@pytest.mark.parametrize(
    ("format_version", "mode"),
    [(1, "copy-on-write"), *((v, m) for v in (2, 3) for m in ("copy-on-write", "merge-on-read"))],
)
def test_every_kind_of_write(sql, native, format_version, mode):
    modes = {f"write.{command}.mode": mode for command in ("delete", "update", "merge")}
    create(sql, **modes, **{"format-version": format_version})
    sql("INSERT INTO $t VALUES (5, 'eu'), (6, 'us')")
    sql("UPDATE $t SET region = 'asia' WHERE id = 1")
    sql("DELETE FROM $t WHERE id = 3")
    sql("""MERGE INTO $t t USING (VALUES (2, 'x'), (4, 'eu'), (7, 'us') AS v(id, region)) s
           ON t.id = s.id WHEN MATCHED AND s.region = 'x' THEN DELETE
           WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")
    expected = [(1, "asia"), (4, "eu"), (5, "eu"), (6, "us"), (7, "us")]
    assert sql("SELECT * FROM $t") == sql("SELECT * FROM planned.$t") == expected
    assert sql("SELECT id FROM planned.$t WHERE region = 'eu' AND id > 4") == [(5,)]
    assert any(task.delete_files for task in native.tasks()) == (mode == "merge-on-read")
    assert {commit.writer for commit in native.history()} == {"spark-job"}

    sql("CALL system.rewrite_data_files('$t', options => map('rewrite-all', 'true'))")
    assert native.history()[0].operation == pb.OPERATION_REWRITE
    assert [(path,) for path in native.files()] == sql("SELECT file_path FROM $t.data_files")
    sql(f"CALL system.expire_snapshots('$t', {now()})")
    assert sql("SELECT count(*) FROM $t.snapshots") == [(1,)]
    assert sql("SELECT * FROM $t") == expected


def test_alter_and_replace(sql, native):
    create(sql)
    for clause in (
        "ADD COLUMNS (price float, tags array<string>)",
        "ALTER COLUMN price TYPE double",
        "RENAME COLUMN id TO key",
        "DROP COLUMN tags",
        "ADD PARTITION FIELD bucket(4, key)",
        "DROP PARTITION FIELD region",
        "WRITE ORDERED BY price DESC",
        "SET TBLPROPERTIES ('format-version' = '3', 'c' = 'd')",
        "UNSET TBLPROPERTIES ('a')",
    ):
        sql(f"ALTER TABLE $t {clause}")
    sql("INSERT INTO $t VALUES (9, 'eu', 1.5)")
    assert sql("SELECT * FROM $t WHERE key > 3") == [(4, "us", None), (9, "eu", 1.5)]
    assert (native.get().format_version, native.get().properties["c"]) == (3, "d")
    sql("CALL system.compute_table_stats('$t')")
    assert len(native.metadata()["statistics"]) == 1

    sql("CREATE OR REPLACE TABLE $t AS SELECT 'text' AS key")
    sql(f"CALL system.expire_snapshots('$t', {now()}, clean_expired_metadata => true)")
    assert (len(native.files()), len(native.metadata()["partition-specs"])) == (1, 1)
    sql("ALTER TABLE $t RENAME TO $n.renamed")
    assert sql("SELECT * FROM $n.renamed") == [("text",)]
    sql("DROP TABLE $n.renamed PURGE")
    assert sql("SHOW TABLES IN $n") == []


def test_views(sql):
    create(sql)
    sql("CREATE VIEW $n.v AS SELECT id FROM $t WHERE region = 'eu'")
    assert sql("SELECT * FROM $n.v") == [(1,), (2,)]
    sql("CREATE OR REPLACE VIEW $n.v AS SELECT max(id) AS top FROM $t")
    sql("ALTER VIEW $n.v SET TBLPROPERTIES ('a' = 'b')")
    sql("ALTER VIEW $n.v RENAME TO $n.w")
    assert sql("SELECT top FROM $n.w") == [(4,)]
    assert [row[1] for row in sql("SHOW VIEWS IN $n")] == ["w"]
    sql("DROP VIEW $n.w")
    assert sql("SHOW VIEWS IN $n") == []


def test_time_travel_tags_and_branches(sql, native):
    create(sql)
    first, then = native.snapshot()["snapshot-id"], now()
    sql("ALTER TABLE $t CREATE TAG v1 RETAIN 7 DAYS")
    sql("DELETE FROM $t WHERE region = 'us'")
    sql("ALTER TABLE $t CREATE BRANCH audit")
    sql("INSERT INTO $t.branch_audit VALUES (5, 'eu')")
    for catalog in ("firn", "planned"):
        for when in (f"VERSION AS OF {first}", "VERSION AS OF 'v1'", f"TIMESTAMP AS OF {then}"):
            assert sql(f"SELECT sum(id) FROM {catalog}.$t {when}") == [(10,)]
        assert sql(f"SELECT sum(id) FROM {catalog}.$t VERSION AS OF 'audit'") == [(8,)]
    sql("CALL system.fast_forward('$t', 'main', 'audit')")
    assert native.history()[0].operation == pb.OPERATION_APPEND
    sql(f"CALL system.rollback_to_snapshot('$t', {first})")
    assert native.history()[0].operation == pb.OPERATION_ROLLBACK
    assert sql("SELECT sum(id) FROM $t") == [(10,)]


def test_time_travel_a_tag_and_a_restore_inside_a_window(server, sql, native):
    def firn(command, *arguments):
        result = server.cli("table", command, native, *arguments)
        assert result.returncode == 0, result.stderr

    def keys(when=""):
        return [key for (key,) in sql(f"SELECT id FROM $t {when} WHERE region = 'eu'")]

    writer = Writer(native.create(properties=LONG_WINDOW))
    spend_budget(native, lambda i: writer.append("us", [i]))
    writer.append("eu", [1, 2])
    writer.delete_by_position("eu", {1})
    inside, then = native.version().version, now()
    writer.append("eu", [3])
    writer.plan_compaction("eu")()
    appends, rest = (snapshot["summary"] for snapshot in native.metadata()["snapshots"][-2:])
    assert appends["firn.first-version"] == rest["firn.first-version"]
    assert int(rest["firn.first-version"]) < inside < int(rest["firn.last-version"])
    writer.append("eu", [4])

    assert keys(f"TIMESTAMP AS OF {then}") == [2, 3]
    firn("tag", "inside", "--at-version", inside)
    assert (keys("VERSION AS OF 'inside'"), keys()) == ([2], [2, 3, 4])
    before_restore = now()
    firn("restore", "--to-version", inside)
    assert keys() == keys(f"TIMESTAMP AS OF {now()}") == [2]
    assert keys(f"TIMESTAMP AS OF {before_restore}") == [2, 3, 4]
    sql("INSERT INTO $t VALUES (5, 'eu')")
    sql("ALTER TABLE $t DROP TAG inside")
    sql(f"CALL system.expire_snapshots('$t', {now()})")
    assert keys() == [2, 5]
    assert all(local(file).exists() for file in native.referenced_files())


def test_it_and_pyiceberg_read_a_gzipped_metadata_file(spark, sql, native, gzipped):
    assert sql("SELECT id FROM $t WHERE region = 'eu'") == [(1,), (2,)]
    assert spark.read.format("iceberg").load(gzipped).where("region = 'eu'").count() == 2
    assert ids(load(native), "region = 'eu'") == [1, 2]


def test_as_of_now_has_none_of_the_rows_of_deletes_that_shared_a_sync(sql, native):
    iceberg = load(native.create())
    files = [file for i in range(9) for file in write(iceberg, rows("eu", [i]))]
    base = native.commit(append(*files)).version
    deletes = [change("delete", remove=[file.path], isolation=SNAPSHOT) for file in files]
    at_once(8, lambda i: native.commit(deletes[i], base))
    assert sql(f"SELECT id FROM $t TIMESTAMP AS OF {now()}") == [(8,)]


@pytest.mark.parametrize("files_per_batch", [4, 1000])
def test_a_stream_emits_every_row_across_a_new_spec(spark, sql, native, tmp_path, files_per_batch):
    native.create()
    for i in range(11):
        if i == 8:
            sql("ALTER TABLE $t ADD PARTITION FIELD bucket(4, id)")
        native.commit_now(append(*write(load(native), rows("eu", [i]))), wait_for_publish=True)

    source = spark.readStream.option("streaming-max-files-per-micro-batch", files_per_batch)
    sink = source.table(str(native)).writeStream.option("checkpointLocation", str(tmp_path))
    emitted = []
    query = sink.foreachBatch(
        lambda batch, _: emitted.extend(r.id for r in batch.collect())
    ).start()
    query.processAllAvailable()
    query.stop()
    assert sorted(emitted) == list(range(11))


def test_expiry_and_orphan_removal_under_grpc_appends_lose_nothing(sql, native):
    native.create()
    stray = local(native.get().location) / "stray.parquet"
    for _ in range(3):
        with Appender(native):
            time.sleep(0.5)
        earlier = {each["snapshot-id"] for each in native.metadata()["snapshots"]}
        stray.touch()
        age_files(native)
        with Appender(native) as appender:
            assert sql("CALL system.remove_orphan_files('$t')") == [(f"file:{stray}",)]
            sql(f"CALL system.expire_snapshots('$t', {now()})")
        assert appender.count > 10
        assert not earlier & {each["snapshot-id"] for each in native.metadata()["snapshots"]}
    total = len(native.files())
    assert ids(load(native)) == list(range(total))
    assert sql("SELECT count(DISTINCT id) FROM $t") == [(total,)]


def test_every_job_finishes_among_a_hundred_grpc_appends_a_second(sql, native):
    native.create()
    sql("INSERT INTO $t VALUES (-1, 'us')")
    with Appender(native, per_second=100) as appender:
        start = time.monotonic()
        for i in range(2, 12):
            sql(f"""MERGE INTO $t t USING (SELECT {-i} AS id, 'us' AS region) s
                    ON t.region = 'us' AND t.id = s.id
                    WHEN MATCHED THEN UPDATE SET id = s.id
                    WHEN NOT MATCHED THEN INSERT (id, region) VALUES (s.id, s.region)""")
            (rewritten,) = sql("""CALL system.rewrite_data_files('$t', where => 'region = "us"',
                                  options => map('min-input-files', '2'))""")
            assert rewritten[:2] == (2, 1)
            sql(f"ALTER TABLE $t SET TBLPROPERTIES (round = {i})")
            sql(f"ALTER TABLE ddl.$t ADD COLUMN c{i} int")
            sql(f"CALL system.expire_snapshots('$t', {now()})")
        print(f"{appender.count / (time.monotonic() - start):.0f} appends a second")
    assert any(commit.rebased for commit in native.history())
    assert all(local(file).exists() for file in native.referenced_files())
    assert sql("SELECT count(*), count(DISTINCT id) FROM $t") == [(appender.count + 11,) * 2]
