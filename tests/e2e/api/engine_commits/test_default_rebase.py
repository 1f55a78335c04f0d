"""Whose outdated REST commits are rebased on a table with no settings, and whose are not."""

import pytest
from stale import BLIND, CONNECT, FLINK, MERGE, NEIGHBOURS, SPARK, STREAMS, Planned

from rest import ok, refused
from tables import (
    COLUMNS,
    FALSE,
    Table,
    append,
    change,
    data,
    equality_delete,
    position_delete,
    vector,
)

PYICEBERG = "PyIceberg/0.12.0"
ADD_M = append(data("M"))
COMPACT = change("rewrite", [data("K", "eu", 1, 20)], ["A", "B"])


def upsert(own_delete):
    return change("overwrite", [data("M"), equality_delete("e", "eu", 5), own_delete], where=FALSE)


@pytest.mark.parametrize("engine", STREAMS)
def test_a_streams_append_is_rebased_over_any_write(table, engine):
    commit = Planned(table, ADD_M, STREAMS[engine])
    table.commit(append(data("N")))
    table.commit_now(COMPACT)
    table.commit_now(change("delete", remove=["C"]))
    table.set_columns(*COLUMNS, ("note", "string"))
    assert ok(commit.send())["metadata"]["current-snapshot-id"] == commit.id
    assert table.history()[0].rebased
    assert table.published_files() == ["K", "M", "N"]
    assert STREAMS[engine].items() <= table.snapshot()["summary"].items()
    assert not table.call("ListConflicts").conflicts


@pytest.mark.parametrize("summary", [FLINK, CONNECT], ids=["flink", "connect"])
@pytest.mark.parametrize(
    ("format_version", "own_delete"),
    [(2, position_delete("p", "M")), (2, position_delete("p", "")), (3, vector("p", "M"))],
    ids=["named", "unnamed", "vector"],
)
def test_an_upsert_is_rebased_and_its_key_deletes_reach_what_came_first(
    server, summary, format_version, own_delete
):
    table = Table(server).create(format_version=format_version).fill()
    commit = Planned(table, upsert(own_delete), summary)
    table.commit_now(COMPACT)
    table.commit(append(data("N", "eu", 5, 5)))
    ok(commit.send())
    plan = table.plan()
    assert ("e" in plan["K"], "e" in plan["N"], plan["M"], plan["C"]) == (True, True, ["p"], [])


def test_a_stream_that_deletes_from_an_older_file_still_needs_that_file(table):
    commit = Planned(table, upsert(position_delete("p", "A")), FLINK)
    table.commit_now(COMPACT)
    refused(commit.send(), 409, text="CONCURRENT_DELETE_READ")


def test_an_empty_checkpoint_is_rebased(table):
    commit = Planned(table, append(allow_empty=True), FLINK)
    table.commit(append(data("N")))
    ok(commit.send())
    assert table.snapshot()["summary"]["flink.max-committed-checkpoint-id"] == "7"
    assert table.published_files() == ["A", "B", "C", "N"]


def test_a_stream_is_not_rebased_over_a_column_that_its_files_lack(table):
    commit = Planned(table, ADD_M, FLINK)
    table.commit(append(data("N")))
    table.set_columns(*COLUMNS, ("note", "string", True))
    refused(commit.send(), 409, text="METADATA_CHANGED")


@pytest.mark.parametrize("engine", STREAMS)
def test_a_stream_is_fenced_against_its_twin_and_not_its_neighbour(table, engine):
    first, twin = (Planned(table, append(data(path)), STREAMS[engine]) for path in "MZ")
    neighbour = Planned(table, append(data("N")), NEIGHBOURS[engine])
    ok(first.send())
    refused(twin.send(), 409, text="CONCURRENT_TRANSACTION")
    ok(neighbour.send())
    ok(first.send())  # A resend is no twin.
    assert table.files() == ["A", "B", "C", "M", "N"]


@pytest.mark.parametrize(
    ("what", "summary"),
    [
        (ADD_M, {}),
        (ADD_M, {"spark.app.id": "batch"}),
        (ADD_M, {"flink.job-id": "job"}),
        (change("overwrite", [data("M", "asia")]), FLINK | {"replace-partitions": "true"}),
        (change("overwrite", [data("M", "us")], ["C"]), FLINK),
        (change("overwrite", [data("M")], ["A", "B", "C"]), SPARK),
        (change("overwrite", [data("M")]), SPARK),
    ],
    ids=[
        "unknown",
        "spark batch",
        "flink with no checkpoint",
        "replace partitions",
        "flink removes a file",
        "complete mode",
        "complete mode with nothing to remove",
    ],
)
def test_any_other_commit_has_read_the_whole_table(table, what, summary):
    commit = Planned(table, what, summary)
    table.commit(append(data("N", "asia")))
    refused(commit.send(), 409, text="CONCURRENT_APPEND")


@pytest.mark.parametrize(
    ("agent", "status"),
    [
        (PYICEBERG, 200),
        ("PyIceberg/0.13.0rc1", 200),
        ("PyIceberg/1.0.0", 200),
        ("PyIceberg/0.11.1", 409),
        ("PyIceberg/0.9.0", 409),
        ("PyIceberg/dev", 409),
        ("duckdb/v1.4.0", 409),
    ],
)
def test_pyiceberg_is_rebased_from_the_release_that_retries(table, agent, status):
    commit = Planned(table, ADD_M, agent=agent)
    table.commit(append(data("N")))
    ok(commit.send(), status)


def test_only_pyicebergs_appends_are_rebased(table):
    commit = Planned(table, change("delete", remove=["C"]), agent=PYICEBERG)
    table.commit(append(data("N", "us")))
    refused(commit.send(), 409, text="CONCURRENT_APPEND")


@pytest.mark.parametrize(
    ("properties", "sender"),
    [
        ({"commit.retry.num-retries": "0"}, {"agent": PYICEBERG}),
        ({"firn.commit.rebase": "false"}, {"agent": PYICEBERG}),
        ({"firn.commit.rebase": "false"}, {"summary": FLINK}),
    ],
)
def test_a_table_can_ask_for_the_409(server, properties, sender):
    table = Table(server).create(properties=properties).fill()
    commit = Planned(table, ADD_M, **sender)
    table.commit(append(data("N")))
    refused(commit.send(), 409, "CommitFailedException")


def test_blind_appends_do_not_include_a_merge_that_says_it_is_one(server):
    table = Table(server).create(properties=BLIND).fill()
    merge, insert = Planned(table, append(data("Z")), MERGE), Planned(table, ADD_M)
    table.commit(append(data("N")))
    refused(merge.send(), 409, text="CONCURRENT_APPEND")
    ok(insert.send())
