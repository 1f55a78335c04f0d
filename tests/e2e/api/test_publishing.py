"""The Iceberg files that the publisher writes, read back with an Avro library that is not ours."""

import random
import time

import pytest
from google.rpc.error_details_pb2 import RetryInfo
from grpc_status import rpc_status

from monitoring import scrape
from server import eventually
from tables import Table, append, at_once, avro, change, data, failure, local, short, verdict

EXISTING, ADDED, DELETED = range(3)


def own_entries(snapshot):
    """The entries of the manifests that the snapshot owns, by path."""
    rows = avro(snapshot["manifest-list"])
    owned = [row for row in rows if row["added_snapshot_id"] == snapshot["snapshot-id"]]
    return {
        short(e["data_file"]["file_path"]): e for row in owned for e in avro(row["manifest_path"])
    }


def test_within_the_budget_every_commit_has_its_own_snapshot(table):
    table.commit(append(data("N")))
    base = table.version()
    table.commit_now(change("delete", remove=["C"]))
    table.commit(change("rewrite", [data("K", "eu", 1, 20)], ["A", "B"]), base)
    table.commit(append(data("M")), snapshot_properties={"job": "7"})
    table.commit(append(data("O")))

    snapshots = table.metadata()["snapshots"]

    assert table.version().version == 7
    assert [(s["summary"]["operation"], s["sequence-number"]) for s in snapshots] == [
        ("append", 1),
        ("append", 2),
        ("delete", 3),
        ("replace", 4),
        ("append", 5),
        ("append", 6),
    ]
    assert [s["summary"]["total-records"] for s in snapshots] == [
        "30",
        "40",
        "30",
        "30",
        "40",
        "50",
    ]
    assert [s["summary"].get("job") for s in snapshots] == [None, None, None, None, "7", None]
    assert [s.get("parent-snapshot-id") for s in snapshots[1:]] == [
        s["snapshot-id"] for s in snapshots[:-1]
    ]
    rewritten = snapshots[3]["snapshot-id"]
    fields = ("status", "snapshot_id", "sequence_number", "file_sequence_number")
    assert {p: tuple(map(e.get, fields)) for p, e in own_entries(snapshots[3]).items()} == {
        "A": (DELETED, rewritten, 1, 1),
        "B": (DELETED, rewritten, 1, 1),
        "K": (ADDED, rewritten, 2, None),
    }


def test_a_commit_touches_no_file_and_is_published_within_the_interval(server):
    lazy = Table(server).create().fill()
    prompt = Table(server).create(properties={"firn.publish.interval-ms": "50"}).fill()
    eventually(lambda: prompt.history()[0].HasField("snapshot_id"))
    assert len(list(local(lazy.get(omit_pointer=True).location).rglob("*.*"))) == 1
    waited = lazy.commit(append(data("N")), wait_for_publish=True)
    assert waited.snapshot_id == lazy.history()[0].snapshot_id == lazy.snapshot()["snapshot-id"]


def test_only_manifests_that_lose_a_file_are_rewritten(table):
    table.get()
    for path in "NM":
        table.commit(append(data(path)), wait_for_publish=True)
    before = {row["manifest_path"] for row in table.manifests()}

    table.commit_now(change("delete", remove=["N"]))

    (emptied,) = [row for row in table.manifests() if row["manifest_path"] not in before]
    assert (emptied["existing_files_count"], emptied["deleted_files_count"]) == (0, 1)
    assert len(table.manifests()) == 3
    table.commit(append(data("O")))
    assert emptied not in table.manifests()


@pytest.mark.parametrize("format_version", [1, 2, 3])
def test_the_published_table_equals_the_index_through_merges(server, format_version):
    properties = {"write.metadata.previous-versions-max": "3"}
    table = Table(server).create(format_version=format_version, properties=properties)
    rng, live = random.Random(format_version), set()
    for i in range(120):
        added = {f"{i}-{n}" for n in range(rng.randint(1, 3))}
        removed = set(rng.sample(sorted(live), 2)) if i % 10 == 9 else set()
        files = [data(path, rng.choice(["eu", "us", None])) for path in sorted(added)]
        table.commit_now(change("overwrite" if removed else "append", files, removed))
        live = (live | added) - removed
        changed = {p: e["status"] for p, e in own_entries(table.snapshot()).items() if e["status"]}
        assert changed == dict.fromkeys(added, ADDED) | dict.fromkeys(removed, DELETED)

    assert table.published_files() == table.files() == sorted(live)
    assert len(table.manifests()) < 24
    for row in table.manifests():
        assert row["manifest_length"] == local(row["manifest_path"]).stat().st_size
    kept = {local(entry["metadata-file"]) for entry in table.metadata()["metadata-log"]}
    pointer = local(table.get().metadata_location)
    assert len(kept) == 3
    assert set(pointer.parent.glob("*.json")) == kept | {pointer}


def test_rows_from_before_an_upgrade_get_ids_that_new_rows_do_not(table):
    table.update({"upgrade_format_version": 3})
    table.commit_now(change("overwrite", [data("A2")], ["A"]))
    table.commit(append(data("N")))

    first = table.metadata()["snapshots"][1]
    ids = {p: e["data_file"]["first_row_id"] for p, e in own_entries(first).items()}
    assert ids == {"A": 0, "B": 10, "C": 20, "A2": 30}
    assert (first["first-row-id"], first["added-rows"]) == (0, 40)
    assert (table.snapshot()["first-row-id"], table.metadata()["next-row-id"]) == (40, 50)


def test_when_publishing_fails_reads_fail_and_commits_go_on_up_to_the_backlog(start_server):
    table = Table(start_server("--max-backlog", "3")).create().fill()
    manifest_list = local(table.snapshot()["manifest-list"])
    hidden = manifest_list.rename(manifest_list.with_suffix(".hidden"))

    waited = lambda: table.commit(append(data("N")), commit_id="c", wait_for_publish=True)  # noqa: E731
    failure(waited, "UNAVAILABLE", "committed as version 3")
    failure(table.get, "UNAVAILABLE", manifest_list.name)
    failure(lambda: table.call("DropTable"), "UNAVAILABLE")
    assert [verdict(lambda p=p: table.commit(append(data(p)))) for p in "MO"] == ["OK", "OK"]
    full = failure(lambda: table.commit(append(data("P"))), "RESOURCE_EXHAUSTED")
    retry = RetryInfo()
    assert rpc_status.from_call(full).details[0].Unpack(retry)
    assert retry.retry_delay.ToMilliseconds() > 0

    hidden.rename(manifest_list)
    assert waited().replayed
    assert table.published_files() == ["A", "B", "C", "M", "N", "O"]


def test_commits_do_not_cut_short_the_pause_after_a_failed_publish(start_server):
    server = start_server()
    table = Table(server).create(properties={"firn.publish.interval-ms": "0"}).fill()
    manifest_list = local(table.snapshot()["manifest-list"])
    hidden = manifest_list.rename(manifest_list.with_suffix(".hidden"))

    start = time.monotonic()
    for i in range(200):
        table.commit(append(data(f"f{i}")))
    failures = eventually(lambda: scrape(server).total("firn_publishes_total", outcome="failed"))
    assert failures <= 1 + (time.monotonic() - start) // 5

    hidden.rename(manifest_list)
    eventually(lambda: table.history()[0].HasField("snapshot_id"))


def test_an_encrypted_table_takes_no_file_commit(table):
    base = table.version()
    table.commit(append(data("M")))
    table.update({"set_property": {"key": "encryption.key-id", "value": "k1"}})
    before = table.version()
    for plain in (append(data("N")), change("delete", remove=["A"])):
        failure(lambda c=plain: table.commit(c, base), "INVALID_ARGUMENT", "encryption.key-id")
    failure(lambda: table.commit(append(data("N"))), "INVALID_ARGUMENT", "encryption.key-id")
    assert table.version() == before


def test_a_burst_that_fills_the_backlog_is_published_at_once(start_server):
    table = Table(start_server("--max-backlog", "16")).create(
        properties={"firn.publish.interval-ms": "3600000"}
    )
    at_once(40, lambda i: verdict(lambda: table.commit(append(data(f"f{i}")))))
    eventually(lambda: verdict(lambda: table.commit(append(data("N")))) == "OK")


def test_a_forced_drop_needs_no_manifests(table):
    local(table.snapshot()["manifest-list"]).unlink()
    table.commit(append(data("N")))
    table.call("DropTable", force=True)
    failure(table.get, "NOT_FOUND")


def test_a_manifest_claims_no_range_of_uuids(server):
    table = Table(server).create([("id", "long"), ("key", "uuid")], [(2, "identity", "key")])
    table.commit(append(data("low", b"\x10" * 16), data("high", b"\xf0" * 16)))
    assert [row["partitions"] for row in table.manifests()] == [None]
