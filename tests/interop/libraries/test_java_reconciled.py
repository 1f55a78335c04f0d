"""Iceberg's Java library on tables whose commits the server has reconciled."""

import pytest
from windowed import Rows

import firn
import lake
from frames import MERGE_ON_READ, compact_around, frame
from java import Driver
from tables import Table, local
from writer import Writer


@pytest.fixture
def catalog(server):
    storage = server.s3.properties() if server.s3 else {}
    with firn.connect(server.address, storage=storage) as opened:
        yield opened


def test_joined_and_moved_vectors_keep_the_rows_and_their_ids(server, java, catalog):
    raw = Table(server).create(format_version=3, properties=MERGE_ON_READ)
    table, rows, keys = catalog.table(str(raw)), Rows(java, raw), set(range(60))
    for i in range(3):
        table.append(frame("eu", *range(i, 60, 3)))
    rows.check(keys)
    with table.transaction() as late:
        late.delete("id = 0")
        table.delete("id = 3")
    rows.check(keys - {0, 3})
    with table.transaction() as late:
        late.delete("id in (6, 7)")
        compact_around(table, lambda: table.delete("id in (9, 59)"))
        rows.check(keys - {0, 3, 9, 59})
        table.compact()
    rows.check(keys - {0, 3, 6, 7, 9, 59})
    assert [commit.reconciled_vectors > 0 for commit in raw.history()].count(True) == 3
    java.ask("expire", raw)
    rows.check(keys - {0, 3, 6, 7, 9, 59})


@pytest.fixture(scope="module")
def old_java(server):
    with Driver(server.rest.uri, release="1.9.2") as driver:
        yield driver


@pytest.mark.parametrize("how", ["plan_delete", "plan_copy"])
@pytest.mark.parametrize(
    ("format_version", "library"),
    [pytest.param(2, "old_java", marks=pytest.mark.local_disk), (2, "java"), (3, "java")],
)
def test_the_files_that_an_undo_brings_back_keep_their_lineage_and_survive_expiry(
    request, server, java, format_version, library, how
):
    table = Table(server).create(format_version=format_version)
    writer, rows, keys = Writer(table), Rows(java, table), set(range(20)) - {11, 12}
    writer.append("eu", range(10))
    writer.append("eu", range(10, 20))
    writer.delete_by_position("eu", {11})
    writer.delete_by_key("eu", [12])
    rows.check(keys)
    late = getattr(writer, how)("eu", {1})
    writer.plan_compaction("eu")()
    rows.check(keys)
    (output,) = table.files()
    late()
    rows.check(keys - {1})

    times = sorted({snapshot["timestamp-ms"] for snapshot in table.metadata()["snapshots"]})
    for ms in [*times[1:], times[-1] + 1]:
        request.getfixturevalue(library).ask("expire", table, before_ms=ms)
    rows.check(keys - {1})
    assert not local(output).exists()


def test_an_engine_without_the_jar_does_not_lose_to_a_compaction(server, catalog):
    raw = Table(server).create()
    table = catalog.table(str(raw))
    for i in range(2):
        table.append(frame("eu", *range(i, 10, 2)))
    late = lake.engine(raw)
    table.compact()
    late.delete("id = 1")
    assert lake.ids(late) == [0, *range(2, 10)]
    assert raw.history()[0].rebased
    assert raw.history()[1].undone_versions
