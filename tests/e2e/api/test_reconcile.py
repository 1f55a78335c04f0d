"""Commits whose files conflict and whose rows may not: what is refused, and why."""

import pytest

from contract import pb
from monitoring import scrape
from tables import (
    FALSE,
    SNAPSHOT,
    Table,
    append,
    at_once,
    avro,
    change,
    conflict_of,
    data,
    failure,
    full,
    local,
    vector,
)
from writer import Writer


def start(server, format_version=3):
    table = Table(server).create(format_version=format_version)
    writer = Writer(table)
    writer.append("eu", range(10))
    writer.append("eu", range(10, 20))
    return table, writer


def refusal(commit, text=""):
    return conflict_of(failure(commit, "FAILED_PRECONDITION", text))


def deleted(table):
    return [sum(file.record_count for file in task.delete_files) for task in table.tasks()]


def test_with_no_bounds_a_serializable_delete_is_refused_and_one_under_snapshot_isolation_joined(
    server,
):
    table, writer = start(server)
    late, before = writer.plan_delete("eu", {1, 11}), scrape(server)
    writer.delete_by_position("eu", {2})
    assert refusal(late).code == pb.Conflict.CODE_CONCURRENT_DELETE_DELETE
    late(isolation=SNAPSHOT)
    assert (deleted(table), table.history()[0].reconciled_vectors) == ([2, 1], 1)
    counts = [each.total("firn_commits_reconciled_total") for each in (before, scrape(server))]
    assert counts[1] == counts[0] + 1
    assert not table.call("CheckTable").problems


@pytest.mark.parametrize(("damage", "cause"), [(None, "does not exist"), (b"\0" * 999, "checksum")])
def test_a_vector_that_cannot_be_read_is_named_and_nothing_is_left_behind(server, damage, cause):
    table, writer = start(server)
    late = writer.plan_delete("eu", {1})
    writer.delete_by_position("eu", {2})
    file = local(table.tasks()[0].delete_files[0].path)
    file.write_bytes(damage) if damage else file.unlink()
    before = table.get(), set(writer.folder.rglob("*.puffin"))
    assert cause in refusal(lambda: late(isolation=SNAPSHOT), file.name).explanation
    assert (table.get(), set(writer.folder.rglob("*.puffin"))) == before


@pytest.mark.parametrize("format_version", [1, 2, 3])
def test_an_undo_brings_the_files_back_as_they_were(server, format_version):
    table, writer = start(server, format_version)
    before, late = table.tasks(), writer.plan_copy("eu", {1})
    compacted = writer.plan_compaction("eu")().version.version
    landed = late().version.version
    assert sorted(table.tasks(version=landed - 1), key=str) == sorted(before, key=str)
    assert table.history()[1].undone_versions == [compacted]
    assert not table.call("DiffTable", from_version=compacted - 1, to_version=landed - 1).files
    assert table.published_files() == table.files()
    entries = [e for each in table.manifests() for e in avro(each["manifest_path"])]
    assert all(
        entry.get("file_sequence_number") == entry.get("sequence_number")
        for entry in entries
        if entry["status"] == 1
    )
    assert not table.call("CheckTable").problems


def test_a_second_writer_passes_a_compaction_that_has_been_undone(server):
    table, writer = start(server, 2)
    writers = [writer.plan_delete("eu", {1}), writer.plan_delete("eu", {11})]
    writer.plan_compaction("eu")()
    for commit in writers:
        commit(isolation=SNAPSHOT)
    assert deleted(table) == [1, 1]
    assert sum(bool(commit.undone_versions) for commit in table.history()) == 1


def test_an_undo_brings_its_own_copies_of_deletes_that_others_may_drop(server):
    table, writer = start(server, 2)
    writer.delete_by_position("eu", {11})
    writer.delete_by_key("eu", [12])
    dangling, late = table.tasks()[1].delete_files, writer.plan_copy("eu", {1})
    seen = writer.plan_compaction("eu")().version
    late()
    table.commit(change("rewrite", remove=[file.path for file in dangling]), seen)
    (copies,) = (task.delete_files for task in table.tasks() if task.delete_files)
    originals = {local(file.path).read_bytes() for file in dangling}
    assert {local(file.path).read_bytes() for file in copies} == originals


@pytest.mark.parametrize("format_version", [2, 3])
def test_a_delete_between_two_undone_compactions_is_copied_too(server, format_version):
    table, writer = start(server, format_version)
    late = writer.plan_delete("eu", {1})
    writer.plan_compaction("eu")()
    writer.delete_by_key("eu", [12])
    (dangling,) = table.tasks()[0].delete_files
    table.commit(change("rewrite", remove=[dangling.path]), writer.plan_compaction("eu")().version)
    late(isolation=SNAPSHOT)
    keys = [f for task in table.tasks() for f in task.delete_files if f.equality_field_ids]
    assert [local(file.path).read_bytes() for file in keys] == [local(dangling.path).read_bytes()]


def test_each_undo_copies_a_delete_once_however_many_copies_it_has(server):
    table, writer = start(server, 2)
    writer.delete_by_key("eu", [12])
    for turn in range(1, 5):
        late, inputs = writer.plan_copy("eu", {turn}), [t.data_file.path for t in table.tasks()]
        table.commit_now(change("rewrite", [data(f"K{turn}")], inputs))
        late(isolation=SNAPSHOT)
        (copies,) = (task.delete_files for task in table.tasks() if task.delete_files)
        assert len(copies) == 1 + turn
        writer.contents |= {(file.path, 0): [{"id": 12}] for file in copies}


def test_two_writers_that_meet_a_rewrite_without_outputs_undo_it_once(server):
    for _ in range(10):
        table, writer = start(server, 2)
        for key in (100, 101, 102):
            writer.delete_by_key("eu", [key])
        seen, files = table.version(), [task.data_file.path for task in table.tasks()]
        unused = [ref.path for ref in table.call("PlanCompaction").unused_deletes]
        table.commit(change("rewrite", remove=unused), seen)
        changes = [change("delete", remove=[files[i], unused[i]], where=FALSE) for i in (0, 1)]
        at_once(2, lambda i, t=table, c=changes, base=seen: t.commit(c[i], base))
        assert not table.call("CheckTable").problems
        assert len(table.published_files()) == 1


OBSTACLES = {
    "has changed its output": lambda _, writer, __: writer.delete_by_position("eu", {15}),
    "does not exist": lambda _, __, inputs: local(inputs[-1]).unlink(),
    "have expired": lambda table, *_: (
        table.update({"set_property": {"key": "firn.expire.max-snapshots", "value": "1"}}),
        table.commit(append(data("more", "us")), wait_for_publish=True),
    ),
    "upgrade": lambda table, *_: table.update({"upgrade_format_version": 3}),
}


@pytest.mark.parametrize("cause", OBSTACLES)
def test_a_refusal_says_why_the_compaction_could_not_be_undone(server, cause):
    table, writer = start(server, 2)
    inputs, late = table.files(), writer.plan_copy("eu", {1})
    compacted = writer.plan_compaction("eu")().version.version
    OBSTACLES[cause](table, writer, inputs)
    before = table.version()
    conflict = refusal(lambda: late(isolation=SNAPSHOT), cause)
    assert (conflict.winner.version, table.version()) == (compacted, before)


def row_map(*runs, inputs="AB", output="K"):
    names = "run_inputs", "run_positions", "run_lengths"
    lists = dict(zip(names, zip(*runs, strict=True), strict=True))
    return pb.RowMap(inputs=map(full, inputs), outputs=[{"path": full(output), **lists}])


@pytest.mark.parametrize(
    ("rows", "stated", "cause"),
    [
        (19, row_map((0, 0, 10), (1, 0, 8)), "it has 18 rows for"),
        (18, row_map((0, 0, 10), (1, 0, 8)), "which has 9 that are not deleted"),
        (20, row_map((0, 0, 10), (1, 0, 10)), "which has 9 that are not deleted"),
        (19, row_map((0, 0, 10), (1, 2, 9)), "a run past the 10 rows"),
        (19, row_map((0, 0, 10), (1, 0, 5), (1, 4, 4)), "copies row 4"),
        (19, row_map((0, 0, 10), (2, 0, 9)), "a run from no input"),
        (19, row_map((0, 0, 10), (1, -1, 9)), "not between the positions"),
        (19, row_map((0, 0, 10), (1, 1, 2**63 - 1)), "not between the positions"),
        (19, row_map((0, 0, 10), (1, 0, 9), inputs="AC"), "lacks the input"),
        (19, row_map((0, 0, 10), (1, 0, 9), inputs="ABC"), "not among the rewrite's"),
        (19, row_map((0, 0, 10), (1, 0, 9), output="L"), "lacks the output"),
    ],
)
def test_a_map_that_does_not_add_up_is_refused(server, rows, stated, cause):
    table = Table(server).create(format_version=3).fill()
    table.commit_now(change("delete", [vector("V", "B")]))
    rewrite = change("rewrite", [data("K", record_count=rows)], "AB", row_map=stated)
    failure(lambda: table.commit_now(rewrite), "INVALID_ARGUMENT", cause)
    right = row_map((0, 0, 10), (1, 0, 9))
    table.commit_now(change("rewrite", [data("K", record_count=19)], "AB", row_map=right))


def test_only_a_rewrite_in_format_3_has_a_map(table):
    stated = row_map((0, 0, 10), (1, 0, 10))
    rewrite = change("rewrite", [data("K", record_count=20)], "AB", row_map=stated)
    failure(lambda: table.commit_now(rewrite), "INVALID_ARGUMENT", "only a rewrite in format 3")
