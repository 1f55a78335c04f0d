"""Which commits get a snapshot, and what publishing writes. The tests count snapshots and bytes;
scripts/bench has the speeds."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from contract import pb
from rest import RestTable, ok, set_properties
from tables import FALSE, Table, append, avro, change, data, files_of, fresh_name, local, short
from waiting import eventually, repeating
from windows import BURST, LONG_WINDOW, spend_budget

EXISTING, ADDED, DELETED = range(3)
AGE = "history.expire.max-snapshot-age-ms"


@pytest.fixture
def busy(server):
    """Has the files A, B and C, is over its budget, and has an open window of appends."""
    table = Table(server).create(properties=LONG_WINDOW).fill()
    spend_budget(table)
    return table


def entries(snapshot):
    """By path, with the sequence number that each has or inherits."""
    return {
        short(entry["data_file"]["file_path"]): entry
        | {"sequence_number": entry["sequence_number"] or row["sequence_number"]}
        for row in avro(snapshot["manifest-list"])
        for entry in avro(row["manifest_path"])
    }


def as_of(metadata, time_ms):
    """The snapshot that an engine reads for TIMESTAMP AS OF."""
    logged = [each for each in metadata["snapshot-log"] if each["timestamp-ms"] <= time_ms][-1]
    return next(s for s in metadata["snapshots"] if s["snapshot-id"] == logged["snapshot-id"])


def cli_json(server, *arguments):
    result = server.cli("--json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def shown_snapshots(table):
    """The snapshot id that `firn history` shows for each recent version, or None."""
    commits = cli_json(table.server, "history", table)["commits"]
    return {
        int(c["version"]): int(c["snapshot_id"]) if "snapshot_id" in c else None for c in commits
    }


def bench(server, *arguments):
    """Runs a workload, and returns its report and the table that it has left."""
    report = cli_json(server, "bench", *arguments, "--warm-up", 0, "--keep")
    return report, Table(server, pb.TableName(namespace=[report["namespace"]], name="t0"))


def test_a_mixed_load_beside_loads_and_alters_makes_few_snapshots(start_server):
    server, start, alters = start_server(), time.monotonic(), 0
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(bench, server, "mixed", "--seconds", 2, "--rate", 1000, "--files", 300)
        (space,) = eventually(lambda: server.call("ListNamespaces").namespaces)
        (name,) = eventually(lambda: server.call("ListTables", namespace=space.namespace).tables)
        rest = RestTable(Table(server, name))
        while not run.done():
            rest.load()
            ok(rest.commit(set_properties(altered=str(alters := alters + 1))))
            time.sleep(0.3)
    _, table = run.result()

    metadata, seconds = table.metadata(), time.monotonic() - start
    assert metadata["properties"]["altered"] == str(alters)
    # A load or an ALTER ends a window. That may leave its last appends a snapshot of their own.
    assert len(metadata["snapshots"]) <= BURST + 3 * (2 * alters + seconds + 1)
    assert table.published_files() == table.files()


@pytest.mark.local_disk
def test_upserts_in_a_large_table_write_little(start_server):
    _, table = bench(
        start_server(), "upserts", "--hot", 1, "--writers", 1, "--rate", 1, "--seconds", 1
    )
    files = [task.data_file for task in table.tasks()]
    assert (len(files), len(files[0].columns)) == (8000, 20)
    folder = local(table.get().metadata_location).parent

    def bytes_written_by_upserts(old_files):
        before = set(folder.iterdir())
        for old in old_files:
            kept = {"partition": old.partition, "columns": old.columns}
            new = data(f"{old.path}.new", record_count=old.record_count, **kept)
            table.commit_now(change("overwrite", [new], [old.path], where=FALSE))
        table.get()
        return sum(path.stat().st_size for path in set(folder.iterdir()) - before)

    whole_table = sum(row["manifest_length"] for row in table.manifests())
    # To rewrite one large manifest for each upsert would write the table dozens of times.
    assert bytes_written_by_upserts(files[::80]) < 4 * whole_table
    assert bytes_written_by_upserts([files[4040]]) < 100_000
    assert table.snapshot()["summary"]["total-data-files"] == "8000"


def test_a_bad_append_after_a_good_one_can_be_rolled_back(table):
    good = table.commit(append(data("good"))).version.version
    between_ms = table.history()[0].time.ToMilliseconds() + 5
    time.sleep(0.02)
    bad = table.commit(append(data("bad"))).version.version

    assert files_of(as_of(table.metadata(), between_ms)) == ["A", "B", "C", "good"]
    shown = shown_snapshots(table)
    assert shown[bad] not in (None, shown[good])
    table.update({"rollback_to_snapshot_id": shown[good]})
    assert table.files() == table.published_files() == ["A", "B", "C", "good"]


def test_a_poller_beside_appenders_makes_few_snapshots_and_none_expires(server):
    table, start = Table(server).create(properties={AGE: str(30 * 86_400_000)}), time.monotonic()
    first = table.fill().snapshot()
    spend_budget(table)
    with repeating(lambda: table.commit(append(data(fresh_name()))), threads=2):
        for _ in range(12):
            acknowledged = table.commit(append(data(fresh_name()))).version.version
            newest = RestTable(table).metadata()["snapshots"][-1]
            assert int(newest["summary"]["firn.last-version"]) >= acknowledged
            time.sleep(0.05)

    snapshots = table.metadata()["snapshots"]
    assert len(snapshots) <= BURST + 5 * (time.monotonic() - start)
    assert snapshots[0] == first


def test_a_window_is_its_appends_and_then_the_net_effect_of_the_rest(busy):
    steps = {
        "A2": change("overwrite", [data("A2")], ["A"], where=FALSE),
        "N": append(data("N")),
        "A3": change("overwrite", [data("A3")], ["A2"], where=FALSE),
        "M": append(data("M")),
        "no M": change("delete", remove=["M"], where=FALSE),
        "after": append(data("after")),
    }
    version = {name: busy.commit_now(step).version.version for name, step in steps.items()}
    sequence = {name: each - 1 for name, each in version.items()}

    metadata = busy.metadata()
    before, appends, rest, after = metadata["snapshots"][-4:]

    assert [(s["summary"]["operation"], s["sequence-number"]) for s in (appends, rest, after)] == [
        ("append", sequence["M"]),
        ("overwrite", sequence["no M"]),
        ("append", sequence["after"]),
    ]
    first = int(before["summary"]["firn.last-version"]) + 1
    assert [
        (s["summary"]["firn.first-version"], s["summary"].get("firn.last-version"))
        for s in (appends, rest)
    ] == [(str(first), None), (str(first), str(version["no M"]))]
    assert {"A", "N", "M"} <= set(files_of(appends))
    listed = entries(rest)
    changed = {
        path: entry["status"]
        for path, entry in listed.items()
        if entry["snapshot_id"] == rest["snapshot-id"]
    }
    assert changed == {"A": DELETED, "M": DELETED, "A3": ADDED}
    assert [listed[path]["sequence_number"] for path in ("N", "A3")] == [
        sequence["N"],
        sequence["A3"],
    ]
    assert files_of(rest) == busy.files(version=version["no M"])

    times = {commit.version: commit.time.ToMilliseconds() for commit in busy.history()}
    log = metadata["snapshot-log"][-3:]
    assert [each["snapshot-id"] for each in log] == [
        s["snapshot-id"] for s in (before, rest, after)
    ]
    assert log[1]["timestamp-ms"] == appends["timestamp-ms"] == rest["timestamp-ms"]
    assert times[first] <= rest["timestamp-ms"] <= max(times[first], before["timestamp-ms"] + 1)


@pytest.mark.parametrize(
    ("operations", "label"),
    [("rewrite rewrite", "replace"), ("delete delete", "delete"), ("delete rewrite", "overwrite")],
)
def test_a_window_is_labelled_by_all_of_its_commits(busy, operations, label):
    for operation, path in zip(operations.split(), "AB", strict=True):
        busy.commit_now(change(operation, [data(f"{path}2")] * (operation == "rewrite"), [path]))
    summary = busy.snapshot()["summary"]
    assert (summary["operation"], summary["deleted-data-files"]) == (label, "2")


def test_a_commit_with_snapshot_properties_keeps_its_own_snapshot(busy):
    version = str(busy.commit(append(data("N")), snapshot_properties={"job": "7"}).version.version)
    busy.commit(append(data("M")))
    (own,) = [s["summary"] for s in busy.metadata()["snapshots"] if "job" in s["summary"]]
    assert (own["firn.first-version"], own["firn.last-version"]) == (version, version)


def test_with_no_window_every_commit_has_a_snapshot(server):
    table = Table(server).create(properties={"firn.publish.window-ms": "0"})
    commits = spend_budget(table)
    assert len(table.metadata()["snapshots"]) == commits
    assert all(commit.snapshot_is_exact for commit in table.history()[:-1])


def test_only_the_last_commit_of_a_window_is_exactly_its_snapshot(busy):
    inside = busy.commit(append(data("N")), commit_id="inside").version.version
    last = busy.commit(append(data("M")), commit_id="last", wait_for_publish=True)
    resent = busy.commit(append(data("N")), commit_id="inside", wait_for_publish=True)

    told = [(last.snapshot_id, True), (last.snapshot_id, False)]
    assert [(each.snapshot_id, each.snapshot_is_exact) for each in (last, resent)] == told
    assert [(each.snapshot_id, each.snapshot_is_exact) for each in busy.history()[:2]] == told
    shown = shown_snapshots(busy)
    assert (shown[inside + 1], shown[inside]) == (last.snapshot_id, None)
    lines = busy.server.cli("history", busy).stdout.splitlines()
    assert [line.split()[-1] for line in lines if str(last.snapshot_id) in line] == ["last"]


def test_a_path_that_is_removed_and_added_again_is_listed_once(busy):
    busy.commit_now(change("delete", remove=["A"]))
    busy.commit_now(append(data("A", record_count=7)))
    busy.commit_now(change("overwrite", [data("B2")], ["B"]))
    busy.commit_now(change("overwrite", [data("B")], ["B2"]))

    assert busy.published_files() == busy.files()
    rows = sum(task.data_file.record_count for task in busy.tasks())
    assert busy.snapshot()["summary"]["total-records"] == str(rows)
    for snapshot in busy.metadata()["snapshots"][-6:]:
        assert len(files_of(snapshot)) == int(snapshot["summary"]["total-data-files"])


def test_a_file_that_no_snapshot_lists_is_deleted_once_it_has_left_history(start_server):
    table = Table(start_server("--history-retention", "1s")).create(properties=LONG_WINDOW).fill()
    brief, kept = (f"{table.get().location}/{name}" for name in ("brief", "kept"))
    for path in (brief, kept):
        local(path).write_text("rows")
    spend_budget(table)
    table.commit_now(change("overwrite", [data(brief)], ["A"]))
    table.commit_now(change("overwrite", [data(kept)], [brief]))

    assert not any(brief in entries(each) for each in table.metadata()["snapshots"][-3:])
    eventually(lambda: not local(brief).exists())
    assert local(kept).exists()


@pytest.mark.parametrize(("codec", "gzipped"), [(None, True), ("none", False)])
def test_large_metadata_is_gzipped_unless_the_table_says_not(start_server, codec, gzipped):
    server = start_server()
    properties = {"write.metadata.compression-codec": codec} if codec else {}
    table = Table(server).create(properties=properties).fill()
    assert ".gz." not in table.get().metadata_location
    ok(RestTable(table).commit(set_properties(**{f"k{i}": "v" * 97 for i in range(10_000)})))
    table.commit(append(data("N")))
    assert table.get().metadata_location.endswith(".gz.metadata.json") == gzipped

    server.kill()
    server.start()
    assert RestTable(table).metadata() == table.metadata()
    table.commit(append(data("M")))
    assert table.published_files() == ["A", "B", "C", "M", "N"]


def test_the_doctor_says_when_the_snapshot_cap_bites(server):
    table = Table(server).create(properties={"firn.expire.max-snapshots": "3"}).fill()

    def findings():
        table.get()
        found = table.call("DiagnoseTable").findings
        return [each.description for each in found if each.kind == each.KIND_SNAPSHOT_CAP]

    assert findings() == []
    for path in "NMO":
        table.commit(append(data(path)))
    (finding,) = findings()
    assert "cap of 3" in finding
