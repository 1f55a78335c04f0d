"""`firn writers`, `firn diff` and `firn doctor`."""

import json

import pytest

from contract import pb
from rest import RestTable, action, ok
from tables import (
    COLUMNS,
    FALSE,
    Table,
    append,
    change,
    data,
    equality_delete,
    failure,
    local,
    short,
    spec,
    verdict,
)


def drop(table, path, base=None, **fields):
    return verdict(
        lambda: table.commit(
            change("delete", remove=[path], where=FALSE), base or table.version(), **fields
        )
    )


def diff(table, *versions):
    return json.loads(table.server.cli("--json", "diff", table, *versions).stdout)


def changed(table, *versions):
    return sorted(
        ("-" if f["removed"] else "+") + short(f["path"]) for f in diff(table, *versions)["files"]
    )


def findings(table):
    found = table.call("DiagnoseTable").findings
    assert all(each.remedy for each in found)
    return {pb.Finding.Kind.Name(each.kind).removeprefix("KIND_"): each for each in found}


def test_writers_are_counted_with_their_wins_and_losses(table):
    base = table.version()
    drop(table, "A", writer="privacy")
    drop(table, "A", base, writer="cleaner")
    drop(table, "B", writer="cleaner")
    for _ in range(2):
        drop(table, "A", base, writer="cleaner")

    cleaner, privacy, unnamed = table.call("ListWriters").writers
    assert (cleaner.name, cleaner.commits, cleaner.refusals, cleaner.refusals_since_commit) == (
        "cleaner",
        1,
        3,
        2,
    )
    assert (privacy.wins, privacy.removed_files, privacy.operations) == (
        3,
        1,
        [pb.OPERATION_DELETE],
    )
    assert (unnamed.name, unnamed.commits, unnamed.added_files) == ("", 2, 3)
    assert "refused 2 times since" in table.server.cli("writers", table).stdout


def test_a_diff_is_net_of_what_came_and_went(table):
    first = table.snapshot()["snapshot-id"]
    table.commit(append(data("D"), data("E")))
    table.commit_now(change("overwrite", [equality_delete("K", "us", 21)], ["A", "D"], where=FALSE))
    table.update({"rollback_to_snapshot_id": first})

    assert changed(table, 2, 4) == ["+E", "+K", "-A"]
    assert changed(table, 4) == ["+A", "-E", "-K"]
    assert changed(table, 2) == changed(table, 3, 3) == []
    assert changed(table, 0, 2) == ["+A", "+B", "+C"]
    assert diff(table, 2, 4)["added"] == {
        "data_files": "1",
        "delete_files": "1",
        "rows": "10",
        "bytes": "200",
    }
    assert "equality deletes  region=us" in table.server.cli("diff", table, 2, 4).stdout


def test_a_diff_tells_of_the_definition(table):
    table.set_columns(("key", "long", True), COLUMNS[1], ("note", "string"))
    table.update(
        {"set_partition_spec_json": spec((1, "bucket[4]", "shard"))},
        {"set_property": {"key": "owner", "value": "ana"}},
        writer="admin",
    )
    assert [(c["version"], c["description"]) for c in diff(table, 2)["definition_changes"]] == [
        ("3", "renamed column 'id' to 'key'"),
        ("3", "made column 'key' required"),
        ("3", "added column 'note' (string)"),
        ("4", "partitioned new files by 'shard'"),
        ("4", "set property 'owner' to 'ana'"),
    ]
    assert "version 4: admin set property" in table.server.cli("diff", table, 3).stdout


def test_a_long_diff_has_each_file_once(table):
    paths = [f"f{i}" for i in range(2500)]
    table.commit(append(*(data(path, f"r{i % 7}") for i, path in enumerate(paths))))
    assert changed(table, 2) == sorted(f"+{path}" for path in paths)
    assert diff(table, 2)["added"]["data_files"] == "2500"


@pytest.mark.parametrize(
    "fields",
    [
        {"from_version": 3},
        {"to_version": -1},
        {"from_version": 2, "to_version": 1},
        {"page_token": "eA"},
    ],
)
def test_a_diff_names_what_is_wrong(table, fields):
    failure(lambda: table.call("DiffTable", **fields), "INVALID_ARGUMENT", next(iter(fields)))


def test_a_healthy_table_has_no_finding(table):
    drop(table, "A")
    drop(table, "A", {"version": 2})
    assert not findings(table)
    assert "Findings    none" in table.server.cli("doctor", table).stdout


def test_the_doctor_finds_a_job_that_keeps_losing(table):
    drop(table, "A", writer="privacy")
    for _ in range(3):
        drop(table, "A", {"version": 2}, writer="cleaner")

    found = findings(table)
    assert list(found) == ["COLLIDING_WRITERS", "STARVING_WRITER", "HOT_PARTITION"]
    assert "'cleaner' and 'privacy' have collided 3 times" in found["COLLIDING_WRITERS"].description
    assert "'cleaner'" in found["STARVING_WRITER"].description
    assert "region=eu had 3 of the 3" in found["HOT_PARTITION"].description
    assert (
        f"firn explain {found['HOT_PARTITION'].conflict_id}"
        in table.server.cli("doctor", table).stdout
    )
    drop(table, "B", writer="cleaner")
    assert "STARVING_WRITER" not in findings(table)


def test_the_doctor_finds_partitions_to_compact(table):
    table.commit(append(*(data(f"f{i}", f"r{i}") for i in range(20))))
    assert not findings(table)
    table.commit(append(*(data(f"g{i}", "us") for i in range(11))))
    table.commit_now(change("delete", [equality_delete(f"k{i}", "eu", i) for i in range(10)]))
    found = findings(table)
    assert found["SMALL_FILES"].description == "There are 12 files under 32.0 MiB in region=us."
    assert "10 delete files in region=eu" in found["MANY_DELETE_FILES"].description
    table.update({"set_property": {"key": "write.target-file-size-bytes", "value": "1000"}})
    assert "SMALL_FILES" not in findings(table)


def test_the_doctor_finds_a_table_that_never_expires(server):
    made = RestTable(Table(server))
    ok(made.create())
    snapshot = made.plan_append()["updates"][0]["snapshot"]
    ok(
        made.commit(
            *(
                action("add-snapshot", snapshot=snapshot | {"snapshot-id": i})
                for i in range(1, 15_001)
            )
        )
    )
    finding = findings(made.grpc)["OVERSIZED_METADATA"]
    assert "15000 snapshots" in finding.description
    assert "firn.expire.enabled=true" in finding.remedy


def test_the_doctor_says_that_the_metadata_file_is_lost(start_server):
    table = Table(start_server()).create()
    local(table.get().metadata_location).unlink()
    table.server.kill()
    table.server.start()
    assert "firn check" in findings(table)["UNREADABLE_METADATA"].remedy
