"""Iceberg's Java library on restored and tagged versions, above all its expireSnapshots(), which
deletes files."""

from functools import partial

import pytest
from windowed import Rows, create, window

from java import Driver
from pairs import File, Write
from tables import append, change, failure, fresh_name, local, where
from writer import Writer

CAPPED = {"firn.expire.enabled": "true", "firn.expire.max-snapshots": "3"}


class Past:
    """A table of real files, all of which have since been compacted away. It has a version with a
    snapshot of its own, which is `exact`, and one `inside` a window."""

    def __init__(self, server, java, format_version=2, properties=()):
        self.java, self.table = java, create(server, format_version, properties)
        table = self.table
        self.writer, self.rows, self.versions = Writer(table), Rows(java, table), {}
        writer = self.writer
        writer.append("eu", range(10))
        writer.append("us", range(10, 20))
        writer.delete_by_position("eu", {1})
        self._note("exact", set(range(20)) - {1})
        self.rows.check(self.ids)
        with window(table):
            writer.append("eu", range(20, 30))
            writer.delete_by_position("eu", {2, 22})
            writer.plan_compaction("us")()
            writer.append("us", range(30, 40))
            self._note("inside", set(range(40)) - {1, 2, 22})
            writer.append("eu", [40])
            writer.delete_by_key("us", [13])
            writer.plan_compaction("us")()
        writer.plan_compaction("eu")()
        self.ids = self.ids - {13} | {40}
        self.rows.check(self.ids)

    def _note(self, name, ids):
        self.ids = ids
        self.versions[name] = {"version": self.table.version().version}, ids

    def restore(self, name):
        version, ids = self.versions[name]
        self.table.call("RestoreTable", commit_id=fresh_name(), to=version)
        self.ids = ids
        self.rows.check(ids)

    def tag(self, name):
        self.table.call("TagVersion", commit_id=fresh_name(), name=name, at=self.versions[name][0])

    def go_on(self, key):
        """Two more commits, which leave the data files in place."""
        self.writer.append("eu", [100 + key])
        self.writer.delete_by_position("eu", {key})
        self.ids = self.ids - {key} | {100 + key}

    def expire(self, java=None, in_steps=False):
        snapshots = self.table.metadata()["snapshots"]
        times = sorted({snapshot["timestamp-ms"] for snapshot in snapshots})
        # Most of the times in the middle are those of the window's fillers.
        for ms in [*times[1:4], *times[4:][-8:]] * in_steps:
            (java or self.java).ask("expire", self.table, before_ms=ms)
        (java or self.java).ask("expire", self.table)
        metadata = self.table.metadata()
        assert len(metadata["snapshots"]) == len(metadata["refs"])

    def check(self):
        assert [file for file in self.table.referenced_files() if not local(file).exists()] == []
        self.rows.check(self.ids)
        assert not self.table.call("CheckTable").problems


@pytest.fixture(scope="module")
def old_java(server):
    """A release that cleans up incrementally whenever a table has one ref."""
    with Driver(server.rest.uri, release="1.9.2") as driver:
        yield driver


@pytest.mark.parametrize(("format_version", "in_steps"), [(2, True), (3, False)])
@pytest.mark.parametrize("version", ["exact", "inside"])
@pytest.mark.parametrize("snapshots", ["kept", "expired"])
def test_a_restored_table_survives_expiry(
    server, java, format_version, in_steps, version, snapshots
):
    past = Past(server, java, format_version, CAPPED if snapshots == "expired" else {})
    past.restore(version)
    assert ("parent-snapshot-id" in past.table.snapshot()) == (snapshots == "kept")
    undone = past.table.files(version=past.table.history()[0].version - 1)
    past.go_on(5)
    past.expire(in_steps=in_steps)
    past.check()
    if snapshots == "kept":
        assert not any(local(file).exists() for file in undone)
    past.go_on(6)
    past.expire()
    past.check()


@pytest.mark.local_disk
def test_the_guard_tag_keeps_an_older_library_from_deleting_restored_files(server, java, old_java):
    guarded, unguarded = Past(server, java), Past(server, java)
    for past in (guarded, unguarded):
        past.restore("inside")
        past.go_on(5)
    unguarded.table.update({"remove_tag": "firn-restore-guard"})
    for past in (guarded, unguarded):
        past.expire(old_java)
    guarded.check()
    assert not all(local(file).exists() for file in unguarded.table.files())


@pytest.mark.parametrize("is_guarded", [True, False])
def test_the_guard_tag_keeps_a_file_that_a_plain_commit_has_brought_back(server, java, is_guarded):
    table = create(server)
    writer = Writer(table)
    file = writer.write("eu", [{"id": 1, "region": "eu"}])
    for each in (append(file), change("delete", remove=[file.path]), append(file)):
        table.commit_now(each)
    if not is_guarded:
        table.update({"remove_tag": "firn-restore-guard"})
        java.ask("expire", table, before_ms=table.metadata()["snapshots"][0]["timestamp-ms"] + 1)
    java.ask("expire", table)
    assert table.files() == [file.path]
    assert local(file.path).exists() == is_guarded


def test_a_version_whose_files_java_has_deleted_is_not_restored_or_tagged(server, java):
    past = Past(server, java)
    past.expire()
    before = past.table.get(), set(local(past.table.get().location).rglob("*"))
    for version in past.versions:
        for call in (past.restore, past.tag):
            failure(partial(call, version), "INVALID_ARGUMENT", "has been deleted")
    assert past.table.get() == before[0]
    assert set(local(past.table.get().location).rglob("*")) <= before[1]
    past.check()


@pytest.mark.parametrize("version", ["exact", "inside"])
def test_a_compaction_that_began_before_a_restore_fails(server, java, version):
    past = Past(server, java)
    past.restore(version)
    past.writer.delete_by_key("eu", [5])
    # Its inputs outlive the next restore, but the rows that it has left out come back.
    inputs = [File(path, "eu") for path in past.table.files(where("region", "EQ", "eu"))]
    compaction = Write("compaction", add=[File("merged", "eu")], remove=inputs)
    commit = java.begin(past.table, compaction.for_java())
    past.restore(version)
    assert "Cannot determine history" in commit()
    past.rows.check(past.ids)


@pytest.mark.parametrize(
    ("format_version", "library"),
    [pytest.param(2, "old_java", marks=pytest.mark.local_disk), (3, "java")],
)
def test_a_tag_inside_a_window_is_read_and_takes_no_live_file_with_it(
    request, server, java, format_version, library
):
    expirer = request.getfixturevalue(library)
    table = create(server, format_version)
    writer, rows = Writer(table), Rows(java, table)
    writer.append("eu", [1, 2])
    with window(table):
        writer.append("eu", [3, 4])
        writer.append("us", [5])
        writer.delete_by_position("eu", {1})
        inside = {"version": table.version().version}
        writer.append("us", [6])
        writer.plan_compaction("us")()
    table.call("TagVersion", commit_id=fresh_name(), name="v", at=inside)
    for _ in range(2):
        rows.check([2, 3, 4, 5], tag="v")
        rows.check([2, 3, 4, 5, 6])
        expirer.ask("expire", table)
    table.update({"remove_tag": "v"})
    expirer.ask("expire", table)
    assert len(table.metadata()["snapshots"]) == 1
    rows.check([2, 3, 4, 5, 6])
