"""Refused commits: what is recorded of them, for how long, and how `firn` tells it."""

import json

import pytest

from contract import pb
from rest import RestTable, action, ok, require, set_properties, set_ref
from tables import (
    COLUMNS,
    FALSE,
    SNAPSHOT,
    Table,
    append,
    at_once,
    change,
    conflict_of,
    data,
    failure,
    where,
)
from waiting import eventually


def lose(call, code="FAILED_PRECONDITION"):
    return conflict_of(failure(call, code))


def explained(table, conflict_id):
    return table.server.call("ExplainConflict", id=conflict_id).refusal


def conflicts(table, **fields):
    return [each.refusal for each in table.call("ListConflicts", **fields).conflicts]


def lose_to_a_delete(table, writer="compactor", **fields):
    """A and B are compacted from version 2, but A has been deleted."""
    if table.version().version == 2:
        table.commit_now(change("delete", remove=["A"], where=FALSE), writer="privacy")
    rewrite = change("rewrite", [data("AB", "eu", 1, 20)], ["A", "B"])
    return lose(lambda: table.commit(rewrite, {"version": 2}, writer=writer, **fields))


def test_a_refusal_has_both_sides_and_what_came_between(table):
    table.set_columns(*COLUMNS, ("note", "string"))
    table.commit_now(change("delete", remove=["A"], where=FALSE), writer="privacy")
    conflict = lose_to_a_delete(table, commit_id="run-7", labels={"dag": "nightly"})

    refusal = explained(table, conflict.id)
    times = {commit.version: commit.time for commit in table.history()}
    assert refusal.conflict == conflict
    loser = refusal.loser
    assert (loser.writer, loser.commit_id, dict(loser.labels)) == (
        "compactor",
        "run-7",
        {"dag": "nightly"},
    )
    assert (loser.operation, loser.added_files, loser.removed_files) == (pb.OPERATION_REWRITE, 1, 2)
    assert loser.time.ToNanoseconds() >= times[4].ToNanoseconds()
    assert refusal.loser_read == pb.Refusal.Read(version=2, earliest=times[2], latest=times[3])
    assert refusal.winner_read == pb.Refusal.Read(version=3, earliest=times[3], latest=times[4])
    assert (refusal.call, refusal.partitions, refusal.overlapping_file_count) == (
        "Commit",
        ["region=eu"],
        1,
    )
    assert [(c.version, c.description) for c in refusal.schema_changes] == [
        (3, "added column 'note' (string)")
    ]
    assert not refusal.retry_is_safe
    assert "bring back deleted rows" in refusal.retry_reason
    assert "Compact partitions" in refusal.remedies[0]


def test_the_command_line_leads_from_a_refusal_to_its_explanation(table):
    table.commit_now(change("delete", remove=["A"], where=FALSE), writer="privacy\x1b[2J")
    description = {"operation": "delete", "remove_files": ["/fake/A"], "base_version": 2}
    refused = table.server.cli("--writer", "cleaner", "commit", table, json.dumps(description))
    command = refused.stderr.splitlines()[-1].partition("firn ")[2].split()

    told = table.server.cli(*command).stdout
    for fact in (
        "cleaner: delete",
        r"privacy\x1b[2J",
        "read version 2",
        "committed version 3",
        "region=eu",
        "Not safe",
    ):
        assert fact in told
    assert command[1] in table.server.cli("conflicts", table).stdout
    assert command[1] in table.server.cli("conflicts", "--involving", "cleaner").stdout
    as_json = json.loads(table.server.cli("--json", *command).stdout)
    assert as_json["refusal"]["conflict"]["overlapping_files"] == ["/fake/A"]


@pytest.mark.parametrize("odd", ["", "x", "00000000-1", "0" * 8 + "-" + "f" * 16, "é" * 4 + "-1"])
def test_an_unknown_id_is_not_found(server, odd):
    failure(lambda: server.call("ExplainConflict", id=odd), "NOT_FOUND", "no recent conflict")


def test_each_call_is_recorded(table):
    other, stale, pointer = (
        Table(table.server).create(),
        table.version(),
        table.get().metadata_location,
    )
    moved = table.write_metadata(table.metadata())
    table.set_columns(*COLUMNS, ("note", "string"))
    both = [
        {"table": each.name, "commit_id": "both", "change": append(data("A"))}
        for each in (other, table)
    ]
    lose(lambda: table.commit(append(data("A"))))
    lose(lambda: table.server.call("CommitTables", commits=both))
    lose(lambda: table.update({"set_schema_json": table.get().schema_json}, base=stale))
    lose(lambda: table.swap(pointer, moved), "ABORTED")
    lose(lambda: table.swap(pointer, moved, change=append(data("D")), base=stale), "ABORTED")

    told = [(each.call, each.retry_is_safe) for each in reversed(conflicts(table))]
    unsafe = ["Commit", "CommitTables", "UpdateTable", "SwapPointer"]
    assert told == [(call, False) for call in unsafe] + [("SwapPointer", True)]
    assert not conflicts(other)


def test_an_engine_is_told_the_id_and_its_retry_is_noted(made):
    planned = made.plan_append()
    ok(made.send(made.plan_append(), {"X-Firn-Writer": "spark"}))
    message = ok(made.send(planned, {"X-Firn-Writer": "trino"}), 409)["error"]["message"]

    (refusal,) = conflicts(made.grpc)
    assert f"firn explain {refusal.conflict.id}" in message
    assert (refusal.call, refusal.loser.writer, refusal.conflict.winner.writer) == (
        "REST",
        "trino",
        "spark",
    )
    assert (refusal.conflict.code, refusal.loser_read.version) == (
        pb.Conflict.CODE_POINTER_MOVED,
        1,
    )
    assert not refusal.landed_version
    made.append(snapshot_id=int(refusal.loser.commit_id))
    assert explained(made.grpc, refusal.conflict.id).landed_version == 3


def test_an_engines_read_spans_the_versions_with_its_snapshot(made):
    first = made.append()
    second = made.append()
    made.grpc.set_columns(*COLUMNS, ("note", "string"))
    made.append()
    stale = require("ref-snapshot-id", ref="main", snapshot_id=second)
    ok(made.commit(set_ref("main", first), requirements=[stale]), 409)

    (refusal,) = conflicts(made.grpc)
    times = {commit.version: commit.time for commit in made.grpc.history()}
    assert refusal.loser_read == pb.Refusal.Read(version=3, earliest=times[3], latest=times[5])
    assert [each.version for each in refusal.schema_changes] == [4]
    assert not refusal.retry_is_safe
    assert "discard the winner" in refusal.retry_reason


def test_the_winner_on_another_branch_is_who_moved_it_first(made):
    start = made.append()
    unborn = made.plan_append("side")
    ok(made.commit(set_ref("side", start), headers={"X-Firn-Writer": "brancher"}))
    stale = made.plan_append("side")
    for writer, branch in (("first", "side"), ("second", "side"), ("bystander", "other")):
        ok(made.send(made.plan_append(branch), {"X-Firn-Writer": writer}))
    made.grpc.update({"set_tag": {"name": "audit"}}, writer="tagger")
    made.append()
    untagged = require("ref-snapshot-id", ref="audit", snapshot_id=None)
    never_held = require("ref-snapshot-id", ref="side", snapshot_id=7)

    ok(made.send(unborn), 409)
    ok(made.send(stale), 409)
    for requirement in (untagged, never_held):
        ok(made.commit(set_ref("audit", start, "tag"), requirements=[requirement]), 409)
    winners = [each.conflict.winner.writer for each in reversed(conflicts(made.grpc))]
    assert winners == ["brancher", "first", "tagger", ""]


def test_who_moved_a_required_tag_and_put_it_back_is_no_winner(made):
    old, new = made.append(), made.append()
    ok(made.commit(set_ref("a", old, "tag"), set_ref("b", old, "tag")))
    ok(made.commit(set_ref("a", new, "tag"), headers={"X-Firn-Writer": "mover"}))
    for snapshot in (new, old):
        ok(made.commit(set_ref("b", snapshot, "tag"), headers={"X-Firn-Writer": "bystander"}))
    both = [require("ref-snapshot-id", ref=tag, snapshot_id=old) for tag in "ba"]
    ok(made.commit(set_properties(a="b"), requirements=both), 409)
    assert conflicts(made.grpc)[0].conflict.winner.writer == "mover"


def test_the_winner_of_a_sequence_number_is_who_took_it(made):
    ok(made.commit(set_ref("side", made.append())))
    planned = made.plan_append("side")
    ok(made.send(made.plan_append("other"), {"X-Firn-Writer": "taker"}))
    made.grpc.update({"set_tag": {"name": "audit"}}, writer="tagger")
    ok(made.send(planned), 409)
    assert conflicts(made.grpc)[0].conflict.winner.writer == "taker"


def test_the_name_of_a_branch_does_not_decide_the_code(made):
    ref = "failed: UUID does not match"
    missing = require("ref-snapshot-id", ref=ref, snapshot_id=made.append())
    ok(made.commit(set_properties(a="b"), requirements=[missing]), 409)
    assert conflicts(made.grpc)[0].conflict.code == pb.Conflict.CODE_POINTER_MOVED


def test_an_engines_transaction_is_recorded_with_the_table_that_refused_it(table):
    other = RestTable(Table(table.server).create())
    table.set_columns(*COLUMNS, ("note", "string"))
    stale = require("current-schema-id", current_schema_id=0)
    changes = [
        {"identifier": each.identifier, "requirements": [stale], "updates": [set_properties(a="b")]}
        for each in (other, RestTable(table))
    ]
    ok(table.server.rest.post("transactions/commit", {"table-changes": changes}), 409)
    ok(
        RestTable(table).commit(
            action("remove-snapshots", snapshot_ids=[table.snapshot()["snapshot-id"]])
        ),
        409,
    )
    assert [each.conflict.code for each in conflicts(table)] == [
        pb.Conflict.CODE_METADATA_CHANGED
    ] * 2
    assert not conflicts(other.grpc)


@pytest.mark.parametrize(
    ("fields", "hints"),
    [
        ({}, ["read predicate", "snapshot isolation"]),
        ({"where": where("region", "EQ", "eu")}, ["snapshot isolation", "different partitions"]),
        ({"isolation": SNAPSHOT, "where": FALSE, "read": ["B"]}, ["different partitions"]),
    ],
)
def test_the_remedies_fit_the_loser(table, fields, hints):
    table.commit_now(change("overwrite", [data("B2")], ["B"], where=FALSE))
    conflict = lose(lambda: table.commit(change("delete", remove=["A"], **fields), {"version": 2}))
    remedies = explained(table, conflict.id).remedies
    assert all(hint in remedy for hint, remedy in zip(hints, remedies, strict=True))


def test_a_listing_is_paged_and_filtered_across_tables(start_server):
    server = start_server()
    tables = [Table(server).create().fill() for _ in range(3)]
    ids = [lose_to_a_delete(tables[i % 3], f"job-{i % 2}").id for i in range(8)][::-1]

    pages = [server.call("ListConflicts", page_size=3)]
    while token := pages[-1].next_page_token:
        pages.append(server.call("ListConflicts", page_size=3, page_token=token))
    assert [each.refusal.conflict.id for page in pages for each in page.conflicts] == ids
    assert [each.conflict.id for each in conflicts(tables[0], involving="job-0")] == [
        ids[1],
        ids[7],
    ]
    assert len(conflicts(tables[0], involving="privacy")) == 3
    failure(lambda: server.call("ListConflicts", page_token="x"), "INVALID_ARGUMENT", "page_token")


def test_refusals_survive_a_crash_and_a_rename(start_server):
    table = Table(start_server()).create().fill()
    conflict = lose_to_a_delete(table)
    table.server.kill()
    table.server.start()
    new_name = pb.TableName(namespace=table.name.namespace, name="renamed")
    table.call("RenameTable", new_name=new_name)
    assert table.server.call("GetConflict", id=conflict.id).conflict == conflict
    assert table.server.call("ExplainConflict", id=conflict.id).table == new_name


def test_a_table_keeps_only_its_newest_refusals(table):
    first = lose_to_a_delete(table)
    again = lambda: lose(lambda: table.commit(append(data("B"))))  # noqa: E731
    at_once(10, lambda _: [again() for _ in range(105)])
    last = again()
    kept = json.loads(table.server.cli("--json", "conflicts", table, "--limit", 0).stdout)[
        "conflicts"
    ]
    assert 900 <= len(kept) <= 1000
    assert kept[0]["refusal"]["conflict"]["id"] == last.id
    failure(lambda: explained(table, first.id), "NOT_FOUND")


def test_refusals_go_with_the_history(start_server):
    table = Table(start_server("--history-retention", "1s")).create().fill()
    lose(lambda: table.commit(append(data("B"))))
    assert conflicts(table)
    eventually(lambda: not conflicts(table))
