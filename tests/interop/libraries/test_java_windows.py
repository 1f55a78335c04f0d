"""Iceberg's Java library on tables whose commits are published in windows."""

import time

import pytest
from windowed import Rows, create, window

from pairs import File, Write
from rest import RestTable
from tables import append, change, data
from writer import Writer


@pytest.mark.parametrize("format_version", [2, 3])
def test_rows_and_their_ids_through_windows_and_rewrites_of_manifests(server, java, format_version):
    table = create(server, format_version)
    writer, rows = Writer(table), Rows(java, table)
    writer.append("eu", range(10))
    writer.append("us", range(10, 20))
    rows.check(range(20))

    with window(table):
        writer.delete_by_key("us", [10, 20])  # Comes before the row 20, and so spares it.
        writer.append("us", range(20, 30))
        writer.delete_by_position("us", {11, 21})
        writer.delete_by_key("us", [22], insert=[30])
        writer.append("eu", range(40, 50))
        writer.delete_by_position("eu", {1, 41})
        compact = writer.plan_compaction("eu")
        writer.delete_by_key("eu", [2])  # Applies to the compacted file too.
        compact()
        writer.append("eu", [50])
        writer.delete_by_position("us", {12, 23})  # In format 3, replaces this window's vectors.
    ids = {*range(31), *range(40, 51)} - {1, 2, 10, 11, 12, 21, 22, 23, 41}
    rows.check(ids)
    assert table.snapshot()["summary"]["operation"] == "overwrite"

    with window(table):
        writer.plan_compaction("us")()
        writer.append("us", [60])
        writer.plan_compaction("us")()
    rows.check(ids | {60})
    assert table.snapshot()["summary"]["operation"] == "replace"

    with window(table):
        writer.append("eu", [61, 62])
        writer.delete_by_position("eu", {3, 61})
        writer.delete_by_key("us", [60])
    ids = ids - {3} | {62}
    rows.check(ids)
    assert table.snapshot()["summary"]["operation"] == "delete"

    assert java.ask("rewrite manifests", table) == "OK"
    rows.check(ids)
    assert not table.call("CheckTable", republish=True).problems
    rows.check(ids)


@pytest.mark.parametrize("format_version", [2, 3])
def test_followers_find_every_append_and_the_net_effect_of_the_rest(server, java, format_version):
    table = create(server, format_version).fill()

    def commit(operation, add="", remove=""):
        table.commit_now(change(operation, [data(name) for name in add], remove))

    with window(table):
        commit("append", "DE")
        commit("overwrite", "F", "A")
        commit("append", "G")
        commit("overwrite", "H", "F")
        commit("delete", remove="D")
        commit("rewrite", "I", "BE")
        commit("append", "J")
    with window(table):
        commit("append", "K")
        commit("rewrite", "L", "GK")
    with window(table):
        commit("delete", remove="H")
        commit("append", "MN")
        commit("delete", remove="M")

    found = {
        reader: sorted(each.replace("/fake/", "") for each in files if "filler" not in each)
        for reader, files in java.ask("follow", table).items()
    }
    appends = {reader: list("ABCDEGJKMN") for reader in ("stream", "stream by file", "incremental")}
    changes = [f"DELETE {name}" for name in "ABDEHM"] + [f"INSERT {n}" for n in "ABCDEGHIJKMN"]
    assert found == appends | {"changelog": changes}
    assert sorted(java.plan(table)) == table.files() == list("CIJLN")


A, B, C = File("A", "eu", range(1, 11)), File("B", "eu", range(11, 21)), File("C", "us")
NEW, MERGED, MINE = (File(name, "eu", range(1, 21)) for name in ("new", "merged", "mine"))


def deletes_of_a(name, format_version):
    how = {"target": A, "names": True, "vector": format_version == 3}
    return [File(name, "eu", content="position-deletes", **how)]


def conflicts(format_version):
    """By name: the commits in the window, and the Java writes that must lose to them, each with
    the text of its refusal."""
    insert = Write("copy-on-write", region="eu", add=[MINE])
    update = Write("copy-on-write", False, "eu", A.ids, add=[MINE], remove=[A])
    erase = Write("merge-on-read update", False, "eu", add=deletes_of_a("erase", format_version))
    compact = Write("compaction", add=[MINE], remove=[A])
    new_rows = [(insert, "Found conflicting files")]
    lost_a = [(update, "/fake/A"), (erase, "missing data files"), (compact, "/fake/A")]
    theirs = deletes_of_a("theirs", format_version)
    return {
        "append": ([Write("append", add=[NEW])], new_rows),
        "overwrite, compacted": (
            [
                Write("copy-on-write", region="eu", add=[NEW], remove=[B]),
                Write("compaction", add=[MERGED], remove=[NEW]),
            ],
            new_rows,
        ),
        "delete": ([Write("copy-on-write", region="eu", remove=[A])], lost_a),
        "position delete": (
            [Write("merge-on-read delete", region="eu", add=theirs)],
            [(update, "found new delete"), (erase, "conflicting delete"), (compact, "found new")],
        ),
        "compaction": ([Write("compaction", add=[MERGED], remove=[A, B])], lost_a),
    }


@pytest.mark.parametrize("conflict", conflicts(2))
@pytest.mark.parametrize(("place", "format_version"), [(0, 2), (1, 3), (2, 2)])
def test_a_writer_fails_its_own_validation_on_any_commit_in_a_window(
    server, java, conflict, place, format_version
):
    table = create(server, format_version, {"firn.commit.rebase": "false"}).fill()
    winners, losers = conflicts(format_version)[conflict]
    commits = [java.begin(table, w.for_java(), f"loser {i}") for i, (w, _) in enumerate(losers)]
    elsewhere = Write("copy-on-write", region="us", add=[File("C2", "us")], remove=[C])
    commit_elsewhere = java.begin(table, elsewhere.for_java())

    x, y = File("X", "asia"), File("Y", "asia")
    writes = [Write("append", add=[x]), Write("compaction", add=[y], remove=[x])]
    writes[place:place] = winners  # An append that comes last starts the next window.
    with window(table):
        for write in writes:
            write.commit_to_firn(table, table.version())

    before = RestTable(table).load()
    for commit, (_, text) in zip(commits, losers, strict=True):
        assert text in commit()
    assert RestTable(table).load() == before
    assert commit_elsewhere() == "OK"
    assert {"C2", "Y"} <= set(table.files())


def a_moment():
    """A millisecond that no commit shares."""
    time.sleep(0.002)
    now_ms = time.time_ns() // 1_000_000
    time.sleep(0.002)
    return now_ms


def test_as_of_and_a_rollback_to_a_time_hold_every_commit_acknowledged_before_it(server, java):
    table = create(server)
    writer, rows = Writer(table), Rows(java, table)
    moments, ends = [], [{2, 3}, {3, 12, 13}]
    for low in (0, 10):
        with window(table):
            writer.append("eu", [low + 1, low + 2])
            after_first = a_moment()
            writer.append("eu", [low + 3])
            after_second = a_moment()
            writer.delete_by_position("eu", {low + 1, low - 8})
            moments.append([after_first, after_second, a_moment()])

    for times, ids in zip(moments, ends, strict=True):
        for ms in times:
            rows.check(ids, ms=ms)
    for times, ids in reversed(list(zip(moments, ends, strict=True))):
        assert java.ask("roll back", table, ms=times[0]) == "OK"
        rows.check(ids)


@pytest.mark.parametrize("format_version", [2, 3])
@pytest.mark.parametrize("kind", ["append", "compaction"])
def test_a_stale_commit_is_rebased_though_its_parent_has_expired(
    server, java, proxy, format_version, kind
):
    properties = {"firn.expire.enabled": "true", "firn.expire.max-snapshots": "2"}
    properties["firn.commit.blind-appends"] = "true"
    table = create(server, format_version, properties).fill()
    parent = table.snapshot()["snapshot-id"]
    write = Write(kind, add=[MINE], remove=[A, B] * (kind == "compaction"))
    commit, kept = java.begin(table, write.for_java()), []

    def interfere():
        with window(table):
            table.commit(append(data("D", "us")))
            table.commit_now(change("rewrite", [data("E", "us")], "CD"))
        for name in "FGH":
            table.commit(append(data(name, "us")), wait_for_publish=True)
        kept.extend(RestTable(table).snapshot_ids())

    proxy.before_next_commit = interfere
    assert commit() == "OK"
    assert kept
    assert parent not in kept
    assert next(c for c in table.history() if c.writer != "firn-expiry").rebased
    expected = [*"AB" * (kind == "append"), *"EFGH", "mine"]
    assert sorted(java.plan(table)) == table.files() == expected
    assert not table.call("CheckTable").problems
