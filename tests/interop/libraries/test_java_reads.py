"""Iceberg's Java library on tables that Firn has published."""

import json
import random

import pyarrow as pa
import pytest

from pairs import File, Write
from rest import RestTable
from tables import COLUMNS, Table, change, data, schema
from writer import Writer


class Check:
    """Holds the ids that the table should have, and the lineage that Java first gave each."""

    def __init__(self, java, table):
        self.java, self.table = java, table
        self.ids, self.lineage = set(), {}

    def __call__(self, gained=(), lost=()):
        self.ids = (self.ids - set(lost)) | set(gained)
        self.lineage = {key: ids for key, ids in self.lineage.items() if key not in lost}
        rows = self.java.ask("read", self.table)
        assert sorted(row["id"] for row in rows) == sorted(self.ids)
        assert self.java.plan(self.table) == self.table.plan()
        numbered = [row for row in rows if row.get("_row_id") is not None]
        assert len({row["_row_id"] for row in numbered}) == len(numbered)
        for row in numbered:
            lineage = row["_row_id"], row["_last_updated_sequence_number"]
            assert self.lineage.setdefault(row["id"], lineage) == lineage
        return len(numbered)


def start(server, java, format_version):
    """With a snapshot for each commit, so that the manifests do not depend on the tests' speed."""
    properties = {"firn.publish.window-ms": "0"}
    table = Table(server).create(format_version=format_version, properties=properties)
    return table, Writer(table), Check(java, table)


@pytest.mark.parametrize("format_version", [2, 3])
def test_each_kind_of_delete_before_and_after_compaction(server, java, format_version):
    table, writer, check = start(server, java, format_version)
    for region, low in (("eu", 0), ("eu", 10), ("us", 20)):
        writer.append(region, range(low, low + 10))
    assert check(range(30)) == (30 if format_version == 3 else 0)
    writer.delete_by_position("eu", {1, 11})
    writer.delete_by_position("eu", {2}, naming=False)
    writer.delete_by_key("eu", [3, 25])
    check(lost=[1, 2, 3, 11])
    writer.append("eu", [3])
    writer.delete_by_key("us", [20, 21], insert=[20])
    check([3, 20], lost=[20, 21])

    compact = writer.plan_compaction("eu")
    writer.delete_by_key("eu", [4])
    compact()
    check(lost=[4])
    assert len(table.files()) == 3
    writer.delete_by_position("eu", {5})
    check(lost=[5])


@pytest.mark.parametrize("format_version", [2, 3])
def test_a_long_run_of_writes_through_merged_manifests(server, java, format_version):
    table, writer, check = start(server, java, format_version)
    dice, fresh = random.Random(format_version), iter(range(10_000))
    for _ in range(12):
        gained, lost = set(), set()
        for _ in range(4):
            ids = [next(fresh) for _ in range(8)]
            writer.append("eu", ids)
            gained |= set(ids)
            first, second = dice.sample(sorted((check.ids | gained) - lost), 2)
            writer.delete_by_position("eu", {first})
            writer.delete_by_key("eu", [second])
            lost |= {first, second}
        if dice.random() < 0.25:
            writer.plan_compaction("eu")()
        numbered = check(gained - lost, lost)
        assert numbered == len(check.ids) * (format_version == 3)
        merged = [row["content"] for row in table.manifests() if row["existing_files_count"] > 1]
    assert set(merged) == {0, 1}


@pytest.mark.parametrize("first", ["firn", "java"])
def test_rows_keep_the_ids_that_the_first_commit_after_an_upgrade_gives_them(server, java, first):
    table, writer, check = start(server, java, 2)
    for low in (0, 10, 20):
        writer.append("eu", range(low, low + 10))
        writer.delete_by_position("eu", {low})
    table.update({"upgrade_format_version": 3})
    assert check(set(range(30)) - {0, 10, 20}) == 0
    assert not any(task.data_file.HasField("first_row_id") for task in table.tasks())
    if first == "java":
        file = writer.write("eu", [{"id": i, "region": "eu"} for i in range(30, 40)])
        appended = Write("append", add=[File(file.path, "eu")]).for_java()
        appended["add"][0]["file-size-in-bytes"] = file.size_bytes
        assert java.begin(table, appended)() == "OK"
    else:
        writer.append("eu", range(30, 40))
    compact = writer.plan_compaction("eu")
    assert check(range(30, 40)) == 37
    compact()
    writer.delete_by_position("eu", {1})
    assert check(lost=[1]) == 36


def test_a_vector_takes_over_from_position_deletes_after_an_upgrade(server, java):
    table, writer, check = start(server, java, 2)
    writer.append("eu", range(5))
    writer.delete_by_position("eu", {1})
    table.update({"upgrade_format_version": 3})
    writer.delete_by_position("eu", {2})
    check([0, 3, 4])


def test_defaults_and_the_types_of_format_3(server, java):
    table = Table(server).create(format_version=3)
    writer = Writer(table, {"tier": (3, pa.string()), "at": (4, pa.timestamp("ns", "UTC"))})
    writer.append("eu", [1])
    more = [("tier", "string", True), ("at", "timestamptz_ns"), ("v", "variant"), ("u", "unknown")]
    wider = json.loads(schema(*COLUMNS, *more))
    wider["fields"][2] |= {"initial-default": "free", "write-default": "paid"}
    old = writer.write("eu", [{"id": 2, "region": "eu"}])
    table.update({"set_schema_json": json.dumps(wider)})
    table.commit(change("append", [old], schema_id=0))
    writer.append("eu", [3], tier="paid", at=1_000_000_001)
    rows = sorted((r["id"], r["tier"], r["at"], r["v"], r["u"]) for r in java.ask("read", table))
    assert rows == [
        (1, "free", None, None, None),
        (2, "free", None, None, None),
        (3, "paid", "1970-01-01T00:00:01.000000001Z", None, None),
    ]


@pytest.mark.parametrize("format_version", [2, 3])
@pytest.mark.parametrize("compacted", ["A", "B"])
def test_a_java_writers_position_deletes_fail_if_firn_has_compacted_their_file(
    server, java, format_version, compacted
):
    table = Table(server).create(format_version=format_version).fill()
    how = {"target": File("A", "eu"), "names": True, "vector": format_version == 3}
    erase = Write("merge-on-read delete", add=[File("d", "eu", content="position-deletes", **how)])
    commit = java.begin(table, erase.for_java())
    table.commit_now(change("rewrite", [data("K", "eu", 1, 10)], [compacted]))
    # So that the compaction's manifests are merged away from the newest snapshot.
    for i in range(20):
        table.commit_now(
            change("rewrite", [data(f"K{i}", "eu", 1, 10)], [f"K{i - 1}" if i else "K"])
        )
    before = RestTable(table).load()
    if compacted == "A":
        assert commit() == "Cannot commit, missing data files: [/fake/A]"
        assert RestTable(table).load() == before
    else:
        assert commit() == "OK"
        assert table.plan()["A"] == ["d"]
