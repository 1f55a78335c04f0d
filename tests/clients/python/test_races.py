"""Jobs that get in one another's way, as in the faults that users have met in other catalogs."""

import pickle

import pyarrow as pa
import pytest

import firn
from contract import pb
from frames import compact_around, frame, ids, orphans
from tables import at_once


def overtaken(work, interfere, times=1):
    """`work`, after which another job commits first."""
    left = iter(range(times))

    def both(*arguments):
        work(*arguments)
        if next(left, None) is not None:
            interfere()

    return both


def test_jobs_in_different_partitions_both_commit(orders, rival):
    with orders.transaction() as change:
        change.upsert(frame("eu", 4), ["region", "id"])
        change.delete("region = 'eu' and id = 1")
        rival.overwrite(frame("us", 7), "region = 'us'")
    assert ids(orders) == [2, 3, 4, 7]


def test_of_two_upserts_that_insert_one_key_the_loser_is_told_to_replan(create, connect, raw):
    table = create(**{"firn.commit.isolation": "snapshot"})
    with pytest.raises(firn.ConcurrentAppendError, match="rival") as lost:  # noqa: PT012, SIM117
        with table.transaction() as change:
            change.upsert(frame("eu", 9), "id")
            connect("rival").table(table.name).upsert(frame("eu", 9), "id")
    assert (lost.value.can_replan, lost.value.winner.writer) == (True, "rival")
    assert pickle.loads(pickle.dumps(lost.value)).conflict == lost.value.conflict
    assert (ids(table), orphans(raw)) == ([9], set())


def test_a_job_that_loses_plans_again_but_only_so_often(orders, rival, connect, raw):
    def upsert(change):
        change.upsert(frame("eu", 9, note="ours"), "id")

    def interfere():
        rival.upsert(frame("eu", 9, note="theirs"), "id")

    assert orders.run(overtaken(upsert, interfere, times=2)).version == 5
    assert orders.scan("id = 9")["note"].to_pylist() == ["ours"]
    impatient = connect(replan=firn.Backoff(attempts=2)).table(orders.name)
    with pytest.raises(firn.ConflictError):
        impatient.run(overtaken(upsert, interfere, times=9))
    assert (orders.version(), orphans(raw)) == (7, set())


def test_counters_that_race_lose_no_increment(create, connect):
    name = create().name

    def increment(change):
        change.overwrite(frame("eu", max(ids(change), default=0) + 1))

    patient = firn.Backoff(attempts=100, max_delay=0.2)
    at_once(4, lambda _: [connect(replan=patient).table(name).run(increment) for _ in range(5)])
    assert ids(connect().table(name)) == [20]


def test_a_compaction_does_not_bring_back_a_deleted_row(orders, rival, raw):
    orders.append(frame("eu", 6))
    assert len(compact_around(orders, lambda: rival.delete("id = 2"))) == 1
    assert (ids(orders), len(raw.files()), orphans(raw)) == ([1, 3, 4, 5, 6], 2, set())


def test_that_compaction_is_told_to_replan(orders, rival, connect, raw):
    orders.append(frame("eu", 6))
    impatient = connect(replan=firn.Backoff(attempts=1)).table(orders.name)
    with pytest.raises(firn.ConcurrentDeleteDeleteError) as lost:
        compact_around(impatient, lambda: rival.delete("id = 2"))
    assert (lost.value.can_replan, orphans(raw)) == (True, set())


def test_a_writer_that_lacks_a_new_column_goes_on(orders, rival):
    for i, write in enumerate([firn.Transaction.append, lambda t, rows: t.upsert(rows, "id")]):
        orders.run(
            overtaken(
                lambda change, i=i, write=write: write(change, frame("eu", 10 + i)),
                lambda i=i: rival.add_columns({f"c{i}": pa.int32()}),
            )
        )
    assert orders.scan("id >= 10", ["c0", "c1"]).to_pylist() == [{"c0": None, "c1": None}] * 2


def test_a_restarted_stream_writes_each_batch_once_and_stops_its_old_self(orders, rival, raw):
    old = orders.stream("clicks")
    assert old.last_batch is None
    old.append(0, frame("eu", 10))
    new = rival.stream("clicks")
    assert (new.last_batch, new.append(0, frame("eu", 10)).committed) == (0, False)
    new.run(1, lambda change: change.upsert(frame("eu", 11), "id"))
    with pytest.raises(firn.ConcurrentTransactionError):
        old.append(2, frame("eu", 12))

    late = overtaken(
        lambda change: change.append(frame("eu", 13)),
        lambda: orders.stream("clicks").append(2, frame("eu", 13)),
    )
    with pytest.raises(firn.ConcurrentTransactionError):
        new.run(2, late)
    assert (ids(orders, "id >= 10"), orphans(raw)) == ([10, 11, 13], set())


def test_a_table_that_has_been_replaced_is_neither_read_nor_written(orders, connect, create):
    connect().drop_table(orders.name)
    successor = create()
    for use in (orders.scan, lambda: orders.append(frame("eu", 1))):
        with pytest.raises(firn.TableReplacedError):
            use()
    assert successor.version() == 1


def test_a_block_that_raises_commits_nothing(orders, raw):
    with pytest.raises(ZeroDivisionError):
        orders.run(lambda change: change.delete("id = 1") or 1 / 0)
    assert (orders.version(), orphans(raw)) == (2, set())


def test_nor_does_one_that_hides_a_failure_halfway(orders, raw, monkeypatch):
    def upsert(change):
        with monkeypatch.context() as patch:
            patch.setattr("firn._writing.DataFileWriter.write", lambda *_, **__: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                change.upsert(frame("us", 4, 5), "id")

    with pytest.raises(firn.InvalidArgumentError, match="failed halfway"):
        orders.run(upsert)
    assert ids(orders) == [1, 2, 3, 4, 5]


def test_each_conflict_code_has_its_class():
    for name, code in pb.Conflict.Code.items()[1:]:
        kind = name.removeprefix("CODE_").title().replace("_", "") + "Error"
        assert type(firn.errors.error_for(pb.Conflict(code=code))) is getattr(firn, kind)
