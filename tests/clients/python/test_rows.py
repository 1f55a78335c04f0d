"""Merge-on-read, and jobs that change different rows of one file."""

import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import firn
import lake
from contract import pb
from frames import MERGE_ON_READ, compact_around, frame, ids
from tables import at_once

KEYS = list(range(100))


@pytest.fixture
def make(create, connect):
    """A table with the ids below 100 in `files` files, and the same table for a rival."""

    def make_one(version=3, files=1, **properties):
        table = create(version=version, **(MERGE_ON_READ | properties))
        for i in range(files):
            table.append(frame("eu", *KEYS[i::files]))
        return table, connect("rival").table(table.name)

    return make_one


def refusals(raw):
    return len(raw.call("ListConflicts").conflicts)


def without(*keys):
    return [key for key in KEYS if key not in keys]


CHANGES = {
    "delete": lambda table: table.delete("id = 5"),
    "update": lambda table: table.overwrite(frame("eu", 5, note="new"), "id = 5"),
    "merge": lambda table: table.upsert(frame("eu", 5, note="new"), "id"),
}


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("command", CHANGES)
@pytest.mark.parametrize("merged", CHANGES)
def test_each_command_goes_by_its_own_mode(create, raw, version, command, merged):
    table = create(version=version, **{f"write.{merged}.mode": "merge-on-read"})
    table.append(frame("eu", *KEYS))
    CHANGES[command](table)
    formats = [file.format for task in raw.tasks() for file in task.delete_files]
    kind = {1: [], 2: [pb.FILE_FORMAT_PARQUET], 3: [pb.FILE_FORMAT_PUFFIN]}[version]
    assert formats == (kind if command == merged else [])
    assert ids(table) == lake.ids(lake.engine(raw)) == (without(5) if command == "delete" else KEYS)
    assert table.scan("note = 'new'").num_rows == (command != "delete")


def test_an_unknown_mode_is_named(make):
    table, _ = make(**{"write.delete.mode": "merge_on_read"})
    with pytest.raises(
        firn.InvalidArgumentError, match=r"write\.delete\.mode is .*'merge_on_read'"
    ):
        table.delete("id = 5")


@pytest.mark.parametrize("version", [2, 3])
def test_a_transaction_sees_its_own_deletes(make, version):
    table, _ = make(version)
    table.delete("id = 0")
    with table.transaction() as change:
        change.delete("id = 1")
        change.upsert(frame("eu", 1, 2, 200), "id")
        change.delete("id in (2, 3)")
        assert ids(change) == [*without(0, 2, 3), 200]
    assert ids(table) == [*without(0, 2, 3), 200]


def test_a_vector_takes_in_the_position_deletes_from_before_an_upgrade(make, raw):
    table, _ = make(2)
    table.delete("id = 1")
    raw.update({"upgrade_format_version": 3})
    table.delete("id = 2")
    assert [[file.record_count for file in task.delete_files] for task in raw.tasks()] == [[2]]
    assert ids(table) == without(1, 2)


def test_jobs_with_interleaved_keys_of_one_file_both_land(make, raw):
    table, rival = make()
    with table.transaction() as change:
        change.upsert(frame("eu", 1, 50, 99, note="ours"), "id")
        rival.upsert(frame("eu", 0, 51, 98, note="theirs"), "id")
        rival.delete("id = 7")
    assert (ids(table), ids(table, "note = 'ours'")) == (without(7), [1, 50, 99])
    assert (refusals(raw), raw.history()[0].reconciled_vectors) == (0, 1)
    assert lake.ids(lake.engine(raw)) == without(7)


@pytest.mark.parametrize("isolation", ["serializable", "snapshot"])
@pytest.mark.parametrize("ours", CHANGES)
@pytest.mark.parametrize("theirs", CHANGES)
def test_the_same_key_conflicts_and_names_the_winner(make, isolation, ours, theirs):
    table, rival = make()
    change = table.transaction(isolation=isolation).__enter__()
    CHANGES[ours](change)
    rival.delete("id = 4")
    winner = CHANGES[theirs](rival)
    rival.delete("id = 6")
    with pytest.raises(firn.ConflictError) as lost:
        change.__exit__(None, None, None)
    assert lost.value.winner.version == winner.version


@pytest.mark.parametrize(("isolation", "lands"), [("serializable", False), ("snapshot", True)])
def test_a_job_that_read_what_another_changed_lands_only_under_snapshot_isolation(
    make, raw, isolation, lands
):
    table, rival = make()
    deletes = iter([lambda: rival.delete("id = 2")])

    def work(change):
        change.scan("id = 2")
        change.delete("id = 1")
        next(deletes, lambda: None)()

    table.run(work, isolation=isolation)
    assert (ids(table), refusals(raw)) == (without(1, 2), 0 if lands else 1)


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        (pa.string(), ["a", "b" * 5000, None, "é"]),
        (pa.date32(), [date(2026, 1, day) for day in range(1, 5)]),
        (pa.timestamp("us", "UTC"), [datetime(2026, 1, day, tzinfo=UTC) for day in range(1, 5)]),
        (pa.decimal128(9, 2), [Decimal(n) for n in ("-1.50", "0.00", "1.25", "9.00")]),
        (pa.binary(2), [b"\0\0", b"\0\1", b"\xff\0", b"\xff\xff"]),
        (pa.uuid(), [uuid.UUID(int=n).bytes for n in range(4)]),
    ],
    ids=["string", "date", "timestamp", "decimal", "fixed", "uuid"],
)
def test_keys_of_each_type_keep_their_rows_apart(create, raw, kind, keys):
    columns = pa.schema([("key", kind), ("n", pa.int64())])
    table = create(columns, (), 3, **MERGE_ON_READ)

    def rows(n, *places):
        return pa.table(
            [pa.array([keys[i] for i in places], kind), [n] * len(places)], columns.names
        )

    table.append(rows(0, 0, 1, 2, 3))
    for theirs in ((0, 3), (2,)):
        before, rivals = refusals(raw), iter([lambda at=theirs: table.upsert(rows(2, *at), "key")])
        table.run(lambda c, r=rivals: (c.upsert(rows(1, 2), "key"), next(r, lambda: None)()))
        assert refusals(raw) - before == (2 in theirs)
    assert sorted(table.scan()["n"].to_pylist()) == [0, 1, 2, 2]


def test_long_values_are_bounded_by_their_beginnings(make, raw):
    table, _ = make()
    table.append(frame("eu", *range(100, 356), note="x" * 600_000))
    table.delete("note like 'x%' and id > 100")
    assert ids(table) == [*KEYS, 100]


def test_eight_upserters_of_one_file_beside_compactions_are_never_refused(make, raw):
    table, _ = make()

    def job(number):
        for turn in range(1, 7):
            if number == 8:
                table.compact()
            else:
                table.upsert(frame("eu", *KEYS[number::8], note=str(turn)), "id")

    at_once(9, job)
    assert (ids(table, "note = '6'"), ids(table), refusals(raw)) == (KEYS, KEYS, 0)


@pytest.mark.parametrize("mode", ["merge-on-read", "copy-on-write"])
def test_deletes_cross_compactions_in_both_directions(make, raw, mode):
    table, rival = make(files=4, **{"write.delete.mode": mode})
    # A copied file has no bounds for single rows.
    with table.transaction(isolation="snapshot" if mode == "copy-on-write" else None) as late:
        late.delete("id in (0, 96)")
        compact_around(rival, lambda: rival.delete("id in (1, 97)"))
        rival.append(frame("eu", 200))
        rival.compact()
    assert ids(table) == lake.ids(lake.engine(raw)) == [*without(0, 96, 1, 97), 200]
    assert refusals(raw) == 0
    assert not any(commit.undone_versions for commit in raw.history())


def test_a_row_that_was_deleted_before_a_compaction_moved_it_still_conflicts(make):
    table, rival = make(files=2)
    change = table.transaction(isolation="snapshot").__enter__()
    change.upsert(frame("eu", 5), "id")
    winner = rival.delete("id = 5")
    rival.compact()
    with pytest.raises(firn.ConcurrentDeleteDeleteError) as lost:
        change.__exit__(None, None, None)
    assert (lost.value.winner.version, ids(table)) == (winner.version, without(5))


@pytest.mark.parametrize("mode", ["merge-on-read", "copy-on-write"])
def test_in_format_2_a_writer_has_the_compactions_undone(make, raw, mode):
    table, rival = make(2, files=2, **{"write.delete.mode": mode})
    table.delete("id = 1")
    with table.transaction() as late:
        late.delete("id = 2")
        (first,) = rival.compact()
        rival.append(frame("eu", 200))
        (second,) = rival.compact()
    undo = raw.history()[1]
    assert (undo.writer, undo.undone_versions) == ("firn-undo", [first.version, second.version])
    assert ids(table) == lake.ids(lake.engine(raw)) == [*without(1, 2), 200]
    assert (
        f"undo of {first.version}, {second.version}" in raw.server.cli("history", str(raw)).stdout
    )
