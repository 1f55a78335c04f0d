"""RestoreTable and TagVersion: the way back to any version in history."""

import pytest

from contract import pb
from rest import RestTable, action, ok
from tables import (
    FALSE,
    Table,
    append,
    change,
    data,
    equality_delete,
    failure,
    files_of,
    fresh_name,
    local,
    position_delete,
    short,
    vector,
    verdict,
)
from waiting import eventually, repeating
from windows import LONG_WINDOW, spend_budget
from writer import Writer

KEEP_ONE = {"firn.expire.max-snapshots": "1"}


def restore(table, commit_id=None, **to):
    return table.call("RestoreTable", commit_id=commit_id or fresh_name(), to=to)


def tag(table, name, commit_id=None, **at):
    return table.call("TagVersion", commit_id=commit_id or fresh_name(), name=name, at=at)


def state(table, version=0):
    """All that a scan says of each file, such as its sequence number, row id and deletes."""
    return {task.data_file.path: task for task in table.tasks(version=version)}


def files_of_ref(table, name):
    metadata = table.metadata()
    wanted = metadata["refs"][name]["snapshot-id"]
    (snapshot,) = (each for each in metadata["snapshots"] if each["snapshot-id"] == wanted)
    return files_of(snapshot)


def assert_sound(table):
    result = table.server.cli("check", table)
    assert result.returncode == 0, result.stdout + result.stderr


def table_with_a_past(server, kind, format_version=2):
    """Returns a table and an earlier version, whose snapshot is `exact` or `expired`, or which is
    `inside` a window. That version has delete files, and later commits have removed files."""
    properties = LONG_WINDOW | (KEEP_ONE if kind == "expired" else {})
    table = Table(server).create(format_version=format_version, properties=properties).fill()
    if kind == "inside":
        spend_budget(table)
    positions = (vector if format_version == 3 else position_delete)("P", "B")
    table.commit_now(change("overwrite", [data("A2")], ["A"], where=FALSE))
    if format_version > 1:
        table.commit_now(change("delete", [positions, equality_delete("E", "us", 21)], where=FALSE))
    version = table.commit(append(data("N"))).version.version
    table.commit_now(change("rewrite", [data("K")], ["A2", "B", "N"]))
    if kind == "expired":
        table.get()  # A publish spares its own snapshots from expiry.
    table.commit(append(data("bad")))
    return table, version


@pytest.mark.parametrize("format_version", [1, 2, 3])
@pytest.mark.parametrize("kind", ["exact", "inside", "expired"])
def test_a_restore_is_exact_and_can_be_undone(server, kind, format_version):
    table, version = table_with_a_past(server, kind, format_version)
    snapshots, newest = RestTable(table).snapshot_ids(), table.version().version
    then, now = state(table, version), state(table)
    commit = next(each for each in table.history() if each.version == version)
    assert (commit.snapshot_is_exact, commit.snapshot_id in snapshots) == (
        kind != "inside",
        kind != "expired",
    )

    answer = restore(table, version=version)

    assert (answer.source_version, answer.table.version.version) == (version, newest + 1)
    line = table.history()[0]
    assert (line.operation, line.source_version) == (pb.OPERATION_ROLLBACK, version)
    assert (table.snapshot()["snapshot-id"] == commit.snapshot_id) == (kind == "exact")
    assert state(table) == then
    assert_sound(table)

    table.commit(append(data("later")))
    assert table.files() == sorted([*map(short, then), "later"])
    assert_sound(table)
    restore(table, version=newest)
    assert state(table) == now
    assert_sound(table)


@pytest.mark.parametrize("kind", ["exact", "inside", "expired"])
def test_a_tag_has_the_files_of_its_version_and_leaves_main_alone(server, kind):
    table, version = table_with_a_past(server, kind)
    main, now = table.snapshot(), state(table)

    assert tag(table, "then", version=version).source_version == version

    assert files_of_ref(table, "then") == sorted([*table.files(version=version), "E", "P"])
    assert (table.snapshot(), state(table)) == (main, now)
    assert table.history()[0].operation == pb.OPERATION_METADATA
    tag(table, "then", version=2)
    assert files_of_ref(table, "then") == ["A", "B", "C"]
    assert_sound(table)


def test_a_time_means_the_last_version_at_or_before_it(table):
    for path in "NM":
        table.commit(append(data(path)))
    times = {commit.version: commit.time for commit in table.history()}
    assert tag(table, "t", time=times[3]).source_version == 3
    just_before = type(times[3])()
    just_before.FromNanoseconds(times[3].ToNanoseconds() - 1)
    assert restore(table, time=just_before).source_version == 2
    assert table.files() == table.published_files() == ["A", "B", "C"]


def test_version_1_is_an_empty_table_with_the_settings_of_today(table):
    table.update({"set_property": {"key": "k", "value": "v"}})
    table.set_columns(("id", "long"), ("region", "string"), ("note", "string"))
    restored = restore(table, version=1).table
    assert table.files() == table.published_files() == []
    assert (restored.properties["k"], "note" in restored.schema_json) == ("v", True)
    table.commit(append(data("A")))
    assert table.files() == table.published_files() == ["A"]
    assert_sound(table)


def test_writers_that_read_before_a_restore_are_refused_and_streams_keep_their_place(table):
    batch = {"app_id": "s", "batch": 1}
    base = table.commit(append(data("N")), stream=batch).version
    restore(table, version=2)
    stale = verdict(lambda: table.commit(change("delete", remove=["A"]), base))
    assert stale.startswith("METADATA_CHANGED")
    assert table.commit(append(data("N")), stream=batch).replayed
    assert table.files() == ["A", "B", "C"]


def test_a_resend_gets_the_first_answer(table):
    table.commit(append(data("N")))
    calls = lambda: restore(table, "r", version=2), lambda: tag(table, "t", "t", version=3)
    firsts = [call() for call in calls]
    table.commit(append(data("M")))
    for call, first in zip(calls, firsts, strict=True):
        again = call()
        assert (first.replayed, again.replayed) == (False, True)
        assert (again.table.version, again.source_version) == (
            first.table.version,
            first.source_version,
        )
    failure(lambda: restore(table, "r", version=3), "INVALID_ARGUMENT", "commit_id")
    failure(lambda: tag(table, "other", "t", version=3), "INVALID_ARGUMENT", "commit_id")
    assert table.files() == ["A", "B", "C", "M"]


def refuse(table, call, code, text=""):
    """Expects the call to fail, and to leave the table and its folder as they were."""

    def everything():
        now = table.get()
        return now, set(local(now.location).rglob("*.*"))

    before = everything()
    failure(call, code, text)
    assert everything() == before


@pytest.mark.parametrize(
    ("past", "code"),
    [
        ({"version": 3}, "INVALID_ARGUMENT"),
        ({"version": 0}, "INVALID_ARGUMENT"),
        ({"version": -1}, "INVALID_ARGUMENT"),
        ({}, "INVALID_ARGUMENT"),
        ({"time": {"seconds": 1}}, "OUT_OF_RANGE"),
    ],
)
def test_a_version_that_the_table_never_had_is_refused(table, past, code):
    refuse(table, lambda: restore(table, **past), code)
    refuse(table, lambda: tag(table, "t", **past), code)


@pytest.mark.parametrize("name", ["main", ""])
def test_a_bad_name_for_a_tag_is_refused(table, name):
    refuse(table, lambda: tag(table, name, version=1), "INVALID_ARGUMENT")


def test_a_table_that_has_been_replaced_is_not_restored(table):
    base = table.version()
    table.call("DropTable")
    table.create().fill()
    stale = verdict(lambda: table.call("RestoreTable", commit_id="r", base=base, to={"version": 1}))
    assert stale.startswith("TABLE_")
    assert table.files() == ["A", "B", "C"]


def test_a_version_that_has_left_history_is_refused(start_server):
    table = Table(start_server("--history-retention", "200ms")).create().fill()
    table.commit_now(change("delete", remove=["B"]), wait_for_publish=True)
    table.commit(append(data("N")), wait_for_publish=True)
    eventually(lambda: len(table.history()) == 1)
    refuse(table, lambda: restore(table, version=2), "OUT_OF_RANGE")
    refuse(table, lambda: tag(table, "t", version=2), "OUT_OF_RANGE")


def test_a_version_whose_file_an_engine_has_deleted_is_refused(server):
    table = Table(server).create()
    Writer(table).append("eu", [1])
    (path,), first = table.files(), table.snapshot()["snapshot-id"]
    table.commit_now(change("delete", remove=[path]))
    ok(RestTable(table).commit(action("remove-snapshots", snapshot_ids=[first])))
    local(path).unlink()
    refuse(table, lambda: restore(table, version=2), "INVALID_ARGUMENT", "has been deleted")
    refuse(table, lambda: tag(table, "t", version=2), "INVALID_ARGUMENT", "has been deleted")


def test_a_column_that_has_become_required_stops_a_restore_but_not_a_tag(table):
    table.set_columns(("id", "long", True), ("region", "string"))
    refuse(table, lambda: restore(table, version=2), "INVALID_ARGUMENT", "has become required")
    tag(table, "t", version=2)


def test_a_restore_beside_appenders_drops_exactly_the_appends_before_it(server):
    table = Table(server).create(properties=KEEP_ONE).fill()

    def add():
        path = fresh_name()
        return table.commit(append(data(path))).version.version, path

    with repeating(add) as added:
        eventually(lambda: len(added) > 150)
        restored = restore(table, version=2).table.version.version
        eventually(lambda: added[-1][0] > restored + 20)

    later = [path for version, path in added if version > restored]
    assert table.files() == table.published_files() == sorted(["A", "B", "C", *later])
    assert_sound(table)
