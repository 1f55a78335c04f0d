"""What has landed since a job read a table, and advice for jobs that only seem to overlap."""

import pytest
from stale import BLIND, MERGE, Planned

from contract import pb
from rest import refused
from tables import (
    COLUMNS,
    Table,
    append,
    change,
    data,
    equality_delete,
    failure,
    position_delete,
    short,
    verdict,
    where,
)

SEPARATE = "different partitions or keys"


def listed(answer):
    return [
        (c.info.version, [("-" if f.removed else "+") + short(f.path) for f in c.files])
        for c in answer.commits
    ]


def findings(table):
    found = table.call("DiagnoseTable").findings
    return {pb.Finding.Kind.Name(each.kind).removeprefix("KIND_"): each.remedy for each in found}


@pytest.fixture
def read(table):
    return {"snapshot_id": table.snapshot()["snapshot-id"]}


def test_only_commits_whose_files_may_match_are_listed(table, read):
    table.commit(append(data("N", "eu", 31, 40), data("M", "eu", 5, 6)))
    table.commit_now(change("delete", [position_delete("in-B", "B")]))
    table.commit_now(change("delete", [position_delete("in-A", "A")]))
    table.commit_now(change("delete", [equality_delete(f"e{key}", "eu", key) for key in (5, 7)]))
    table.commit_now(change("rewrite", [data("K", "eu", 1, 20)], ["A", "B"]))
    answer = table.call("ExplainRead", predicate=where("id", "EQ", 5), **read)
    assert listed(answer) == [(3, ["+M"]), (5, ["+in-A"]), (6, ["+e5"]), (7, ["+K", "-A"])]
    assert (answer.read_version, answer.other_commits, answer.next_page_token) == (2, 1, "")
    assert len(table.call("ExplainRead", **read).commits) == 5


def test_schema_changes_and_rollbacks_are_told_whatever_the_filter(table, read):
    table.set_columns(*COLUMNS, ("note", "string"))
    table.commit(append(data("N")))
    second = table.snapshot()["snapshot-id"]
    table.commit(append(data("M")))
    table.update({"rollback_to_snapshot_id": second})
    answer = table.call("ExplainRead", predicate=where("region", "EQ", "asia"), **read)
    assert [each.description for each in answer.schema_changes] == ["added column 'note' (string)"]
    assert [each.info.operation for each in answer.commits] == [pb.OPERATION_ROLLBACK]


def test_a_time_names_the_last_version_by_then(table):
    table.commit(append(data("N")))
    table.commit(append(data("M")))
    answer = table.call("ExplainRead", time=table.history()[1].time)
    assert (answer.read_version, listed(answer)) == (3, [(4, ["+M"])])


def test_pages_have_each_commit_once_and_count_the_files_left_out(table, read):
    for i in range(4):
        table.commit(append(*(data(f"{i}-{n}") for n in range(101))))
    pages = [table.call("ExplainRead", page_size=3, **read)]
    pages.append(table.call("ExplainRead", page_token=pages[0].next_page_token, **read))
    commits = [(c.info.version, len(c.files), c.file_count) for p in pages for c in p.commits]
    assert commits == [(version, 100, 101) for version in (3, 4, 5, 6)]
    assert not pages[1].next_page_token


@pytest.mark.parametrize(
    ("fields", "code", "reason"),
    [
        ({"snapshot_id": None}, "INVALID_ARGUMENT", "snapshot_id or a time"),
        ({"snapshot_id": 12345}, "NOT_FOUND", "12345"),
        ({"snapshot_id": None, "time": {"seconds": 1}}, "OUT_OF_RANGE", "history"),
        ({"predicate": where("absent", "EQ", 1)}, "INVALID_ARGUMENT", "predicate"),
        ({"page_token": "other:3"}, "INVALID_ARGUMENT", "page_token"),
    ],
)
def test_a_bad_question_is_told_what_is_wrong(table, read, fields, code, reason):
    failure(lambda: table.call("ExplainRead", **read | fields), code, reason)


def test_the_doctor_does_not_part_engines_that_work_on_different_partitions(table):
    losers = [Planned(table, change("delete", remove=["C"]), {"app-name": "gdpr"}) for _ in "123"]
    table.commit(append(data("N", "eu")), writer="stream")
    for loser in losers:
        refused(loser.send(), 409, text="CONCURRENT_APPEND")
    found = findings(table)
    assert list(found) == ["COLLIDING_WRITERS", "STARVING_WRITER"]
    assert all("plug-in" in remedy and SEPARATE not in remedy for remedy in found.values())


def test_the_doctor_asks_a_job_that_read_everything_for_its_filter(table):
    base = table.version()
    table.commit_now(change("delete", remove=["A"]), writer="cleaner")
    for _ in range(3):
        assert verdict(lambda: table.commit(change("delete", remove=["C"]), base)) != "OK"
    found = findings(table)
    assert list(found) == ["COLLIDING_WRITERS", "STARVING_WRITER"]
    assert all("read predicate" in remedy and SEPARATE not in remedy for remedy in found.values())


def test_the_doctor_does_not_split_a_partition_for_its_one_appender(table):
    base = table.version()
    table.commit(append(data("N", "eu")), writer="stream")
    delete = change("delete", remove=["A"], where=where("region", "EQ", "eu"))
    for _ in range(3):
        assert verdict(lambda: table.commit(delete, base)) == "CONCURRENT_APPEND, replan"
    found = findings(table)
    assert "HOT_PARTITION" not in found
    assert "snapshot isolation" in found["COLLIDING_WRITERS"]


def test_an_engine_that_really_lost_its_file_is_told_about_the_compaction(table):
    losers = [Planned(table, change("delete", [position_delete("p", "A")])) for _ in "123"]
    table.commit_now(change("rewrite", [data("K", "eu", 1, 10)], ["A"]), writer="compactor")
    for loser in losers:
        refused(loser.send(), 409, text="removed a file that this commit read")
    assert "Keep the winner's compaction off" in findings(table)["COLLIDING_WRITERS"]


def test_a_table_with_blind_appends_is_not_advised_to_set_them(server):
    table = Table(server).create(properties=BLIND).fill()
    losers = [Planned(table, append(data("M")), MERGE) for _ in "123"]
    table.commit(append(data("N")), writer="stream")
    for loser in losers:
        refused(loser.send(), 409)
    assert "blind-appends=true" not in findings(table)["COLLIDING_WRITERS"]
