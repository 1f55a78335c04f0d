"""Outdated appends to branches other than `main`."""

import pytest
from stale import BLIND, FLINK, MERGE, NEIGHBOURS, STREAMS, Planned

from rest import RestTable, ok, refused, set_ref
from tables import COLUMNS, Table, append, at_once, avro, change, data, files_of, short

CHANGED = "Requirement failed: branch audit has changed"


def with_branch(table):
    ok(RestTable(table).commit(set_ref("audit", table.snapshot()["snapshot-id"])))
    return table


@pytest.fixture
def table(table):
    return with_branch(table)


def add(table, path, summary=(), branch="audit"):
    return Planned(table, append(data(path)), summary, branch)


def head(table, branch="audit"):
    metadata = table.metadata()
    at = metadata["refs"][branch]["snapshot-id"]
    return next(each for each in metadata["snapshots"] if each["snapshot-id"] == at)


def first_row_ids(snapshot):
    """By file, as a reader of format 3 works them out."""
    found = {}
    for manifest in avro(snapshot["manifest-list"]):
        inherited = manifest["first_row_id"]
        for file in (entry["data_file"] for entry in avro(manifest["manifest_path"])):
            if file["first_row_id"] is None:
                file["first_row_id"], inherited = inherited, inherited + file["record_count"]
            found[short(file["file_path"])] = file["first_row_id"]
    return found


@pytest.mark.parametrize("format_version", [1, 2, 3])
def test_an_append_follows_what_its_branch_has_gained(server, format_version):
    table = with_branch(Table(server).create(format_version=format_version).fill())
    first, second = add(table, "M", NEIGHBOURS["flink"]), add(table, "N", FLINK)
    ok(first.send())
    table.commit(append(data("on-main")))
    assert ok(second.send())["metadata"]["refs"]["audit"]["snapshot-id"] == second.id

    snapshot = head(table)
    assert snapshot["parent-snapshot-id"] == first.id
    assert files_of(snapshot) == ["A", "B", "C", "M", "N"]
    assert FLINK.items() <= snapshot["summary"].items()
    assert table.files() == table.published_files() == ["A", "B", "C", "on-main"]
    if format_version > 1:
        assert snapshot["sequence-number"] == table.snapshot()["sequence-number"] + 1
        assert snapshot["summary"]["total-records"] == "50"


def test_no_two_rows_of_any_branches_get_one_id(server):
    table = with_branch(Table(server).create(format_version=3, properties=BLIND).fill())
    for commit in [add(table, path) for path in "MN"]:
        table.commit(append(data(f"before-{commit.id}")))
        ok(commit.send())
    table.commit(append(data("after")))
    snapshot = head(table)
    on_branch, on_main = first_row_ids(snapshot), first_row_ids(table.snapshot())
    assert (on_branch["N"], snapshot["added-rows"]) == (snapshot["first-row-id"], 10)
    assert on_branch["A"] == on_main["A"]
    starts = sorted((on_branch | on_main).values())
    assert len({start + row for start in starts for row in range(10)}) == 80
    assert table.metadata()["next-row-id"] == starts[-1] + 10


def test_appends_that_arrive_together_and_twice_land_once(server):
    table = with_branch(Table(server).create(properties=BLIND).fill())
    commits = [add(table, path) for path in "MNOP"]
    at_once(8, lambda i: ok(commits[i // 2].send()))
    assert files_of(head(table)) == [*"ABCMNOP"]


def test_any_append_is_rebased_if_only_other_branches_have_moved(table):
    commit = add(table, "M", MERGE)
    table.commit(append(data("N")))
    ok(commit.send())
    assert files_of(head(table)) == ["A", "B", "C", "M"]


def test_an_append_to_main_is_rebased_if_only_a_branch_has_moved(table):
    on_main, on_branch = add(table, "M", branch="main"), add(table, "N")
    ok(on_branch.send())
    ok(on_main.send())
    assert table.files() == ["A", "B", "C", "M"]


def test_two_streams_may_both_start_a_branch(table):
    for commit in [add(table, name, STREAMS[name], "new") for name in ("flink", "spark")]:
        ok(commit.send())
    assert files_of(head(table, "new")) == ["A", "B", "C", "flink", "spark"]


@pytest.mark.parametrize(
    ("what", "summary"),
    [
        (append(data("Z")), {}),
        (append(data("Z")), FLINK),
        (change("overwrite", [data("Z")], ["A"]), NEIGHBOURS["flink"]),
    ],
    ids=["unknown client", "twin", "overwrite"],
)
def test_what_may_not_follow_the_branch_is_refused(table, what, summary):
    winner, loser = add(table, "M", FLINK), Planned(table, what, summary, "audit")
    ok(winner.send())
    refused(loser.send(), 409, text=CHANGED)
    assert head(table)["snapshot-id"] == winner.id


def test_an_append_does_not_follow_a_branch_that_was_rolled_back_or_removed(server):
    table = Table(server).create().fill()
    door, first = RestTable(table), table.snapshot()["snapshot-id"]
    table.commit(append(data("bad")))
    commit = add(with_branch(table), "M", FLINK)
    ok(door.commit(set_ref("audit", first)))
    refused(commit.send(), 409, text=CHANGED)
    ok(door.commit({"action": "remove-snapshot-ref", "ref-name": "audit"}))
    refused(commit.send(), 409)


def test_an_append_does_not_follow_a_column_that_its_files_lack(table):
    commit = add(table, "M", FLINK)
    table.set_columns(*COLUMNS, ("note", "string", True))
    refused(commit.send(), 409)


def test_a_rebased_append_keeps_the_branchs_newer_retention(table):
    commit = add(table, "M")
    at = head(table)["snapshot-id"]
    ok(RestTable(table).commit(set_ref("audit", at, min_snapshots_to_keep=5)))
    assert ok(commit.send())["metadata"]["refs"]["audit"]["min-snapshots-to-keep"] == 5


def test_history_and_conflicts_name_the_branch(table):
    assert table.history()[0].branch == ""  # Creating the branch added no snapshot.
    winner, loser = add(table, "M"), add(table, "Z")
    ok(winner.send())
    refused(loser.send(), 409)
    last = table.history()[0]
    assert (last.branch, last.rebased) == ("audit", True)
    assert "commit to branch audit (rebased)" in table.server.cli("history", table).stdout
    (listed,) = table.call("ListConflicts").conflicts
    assert listed.refusal.loser.branch == "audit"
    explained = table.server.cli("explain", listed.refusal.conflict.id)
    assert "append to branch audit" in explained.stdout
