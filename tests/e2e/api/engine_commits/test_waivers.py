"""What each waiver lets through, and what it does not. The verdicts are model-labelled."""

import pytest

from contract import pb
from tables import (
    COLUMNS,
    FALSE,
    SNAPSHOT,
    Table,
    append,
    change,
    data,
    equality_delete,
    position_delete,
    vector,
    verdict,
    where,
)

SCHEMA, REMOVED = pb.WAIVER_SCHEMA_CHANGES, pb.WAIVER_REMOVED_FILES
DELETED, UNMATCHED = pb.WAIVER_DELETED_ROWS, pb.WAIVER_UNMATCHED_DELETES
ALL = [SCHEMA, REMOVED, DELETED, UNMATCHED]
APPEND = "CONCURRENT_APPEND, replan"
DELETE_READ = "CONCURRENT_DELETE_READ, replan"
DELETE_DELETE = "CONCURRENT_DELETE_DELETE, replan"
REPLAN, STOP = "METADATA_CHANGED, replan", "METADATA_CHANGED, stop"
EU, ID_5 = where("region", "EQ", "eu"), where("id", "EQ", 5)

DROP_A, DROP_B = (change("delete", remove=[path]) for path in "AB")
COMPACT_A = change("rewrite", [data("K", "eu", 1, 10)], ["A"])
COPY_A = change("overwrite", [data("A1", "eu", 1, 10)], ["A"], where=EU)
MARK_A, MARK_B = (change("delete", [position_delete("w", path)]) for path in "AB")
DELETE_5, DELETE_7 = (change("delete", [equality_delete("w", "eu", key)]) for key in (5, 7))
UPSERT_7 = change("overwrite", [equality_delete("w", "eu", 7), data("W", "eu", 7, 7)])

REPLACE_A = change("overwrite", [data("A2", "eu", 1, 10)], ["A"], where=EU)
DELETE_IN_A = change("delete", [position_delete("p", "A")], where=EU, isolation=SNAPSHOT)
UPDATE_5 = change("overwrite", [position_delete("p", "A"), data("M", "eu", 5, 5)], where=ID_5)


def outcome(table, what, base, *waivers):
    waiving = pb.Change(waivers=waivers)
    waiving.MergeFrom(what)
    return verdict(lambda: table.commit(waiving, base))


@pytest.mark.parametrize(
    ("waiver", "winner", "loser", "refusal"),
    [
        (REMOVED, DROP_B, REPLACE_A, DELETE_READ),
        (REMOVED, DROP_A, DELETE_IN_A, DELETE_READ),
        (DELETED, MARK_B, REPLACE_A, DELETE_READ),
        (DELETED, UPSERT_7, DELETE_IN_A, DELETE_READ),
        (UNMATCHED, DELETE_7, UPDATE_5, DELETE_READ),
        (UNMATCHED, DELETE_7, change("delete", remove=["A"], where=ID_5), DELETE_DELETE),
    ],
)
def test_a_commit_needs_just_its_waiver(table, waiver, winner, loser, refusal):
    base = table.version()
    table.commit(winner, base)
    assert outcome(table, loser, base) == refusal
    assert outcome(table, loser, base, *(other for other in ALL if other != waiver)) == refusal
    assert outcome(table, loser, base, waiver) == "OK"


@pytest.mark.parametrize(
    ("winner", "loser", "refusal"),
    [
        # The loser would bring rows back.
        (DROP_A, REPLACE_A, DELETE_DELETE),
        (MARK_A, REPLACE_A, DELETE_DELETE),
        (DELETE_7, REPLACE_A, DELETE_DELETE),
        (DELETE_7, change("overwrite", [data("A2")], ["A"], where=ID_5), DELETE_DELETE),
        (DROP_A, COMPACT_A, DELETE_DELETE),
        (MARK_A, COMPACT_A, DELETE_DELETE),
        (DROP_A, UPDATE_5, DELETE_READ),
        (MARK_A, UPDATE_5, DELETE_READ),
        (DELETE_5, UPDATE_5, DELETE_READ),
        # The loser would miss the rows' new copies.
        (COMPACT_A, DELETE_IN_A, DELETE_READ),
        (COPY_A, DELETE_IN_A, DELETE_READ),
        (COMPACT_A, DROP_A, DELETE_DELETE),
        # The loser has asked for this.
        (append(data("N")), REPLACE_A, APPEND),
        (DROP_B, change("delete", remove=["A"], read=["B"], where=FALSE), DELETE_READ),
        (MARK_B, change("delete", remove=["A"], read=["B"], where=FALSE), DELETE_READ),
    ],
)
def test_what_all_waivers_together_still_refuse(table, winner, loser, refusal):
    base = table.version()
    table.commit(winner, base)
    assert outcome(table, loser, base, *ALL) == refusal


@pytest.mark.parametrize("winner", [DROP_A, MARK_A, DELETE_5], ids=["file", "position", "key"])
def test_no_waiver_lets_an_update_by_key_bring_a_row_back(table, winner):
    base = table.version()
    table.commit(winner, base)
    update = change("overwrite", [equality_delete("e", "eu", 5), data("M", "eu", 5, 5)], where=ID_5)
    assert outcome(table, update, base, *ALL) == DELETE_READ


def test_deletes_for_a_file_that_has_gone_are_left_out(server):
    table = Table(server).create(format_version=3).fill()
    table.commit_now(change("delete", [vector("old", "A")]))
    base = table.version()
    table.commit(DROP_A, base)
    old = pb.FileRef(path="/fake/old", content_offset=4)
    delete = change("delete", [vector("a", "A"), vector("b", "B")], [old], where=EU)
    assert outcome(table, delete, base, REMOVED) == "OK"
    assert table.published_files() == ["B", "C", "b"]
    assert (table.history()[0].added_files, table.history()[0].removed_files) == (1, 0)


def test_no_waiver_gives_a_file_two_vectors(server):
    table = Table(server).create(format_version=3).fill()
    base = table.version()
    table.commit(change("delete", [vector("w", "A")]), base)
    assert outcome(table, change("delete", [vector("v", "A")]), base, *ALL) == DELETE_DELETE


class TestSchemaChanges:
    NOTED = (*COLUMNS, ("note", "string"))

    def test_a_new_optional_column(self, table):
        base = table.version()
        table.set_columns(*self.NOTED)
        assert outcome(table, REPLACE_A, base, REMOVED, DELETED, UNMATCHED) == REPLAN
        assert outcome(table, REPLACE_A, base, SCHEMA) == "OK"

    def test_a_new_required_column_stops_only_a_job_that_adds_rows(self, table):
        base = table.version()
        table.set_columns(*COLUMNS, ("note", "string", True))
        assert outcome(table, REPLACE_A, base, *ALL) == STOP
        assert outcome(table, DROP_A, base) == STOP
        assert outcome(table, DROP_A, base, SCHEMA) == "OK"

    def test_a_dropped_column_may_be_in_the_predicate_but_not_in_a_key(self, server):
        table = Table(server).create(self.NOTED).fill()
        base = table.version()
        table.set_columns(*COLUMNS)
        by_note = change("delete", remove=["A"], where=where("note", "EQ", "x"))
        assert outcome(table, by_note, base) == STOP
        assert outcome(table, by_note, base, SCHEMA) == "OK"
        key = data("e", content=pb.FILE_CONTENT_EQUALITY_DELETES, equality_field_ids=[3])
        assert outcome(table, change("delete", [key], where=FALSE), base, *ALL) == STOP

    def test_a_column_may_have_been_dropped_while_main_stayed_at_the_base_snapshot(self, server):
        table = Table(server).create(self.NOTED).fill()
        read = {"snapshot_id": table.snapshot()["snapshot-id"]}
        table.set_columns(*COLUMNS)
        by_note = pb.Predicate(comparison={"field_id": 3, "op": "OPERATOR_IS_NULL"})
        delete = change("delete", remove=["A"], where=by_note, schema_id=0, waivers=[SCHEMA])
        table.commit(delete, base_snapshot=read)

    def test_a_rollback_is_no_schema_change(self, table):
        first = table.snapshot()["snapshot-id"]
        base = table.commit(append(data("N"))).version
        table.update({"rollback_to_snapshot_id": first})
        assert outcome(table, REPLACE_A, base, *ALL) == REPLAN


def test_an_unknown_waiver_is_refused(table):
    assert outcome(table, REPLACE_A, table.version(), 99) == "INVALID_ARGUMENT"
