"""Upkeep and diagnosis, on real files that the Python client and PyIceberg write."""

import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from pyiceberg.exceptions import CommitFailedException

import firn
import lake
from tables import Table, local, verdict
from waiting import eventually


def rows(*ids, region="eu"):
    return pa.table({"id": pa.array(ids, pa.int64()), "region": [region] * len(ids)})


def parquet_files(table):
    return {str(path) for path in local(table.get().location).rglob("*.parquet")}


def test_one_command_shows_who_beat_whom(server, orders, rival):
    def lose():
        with orders.transaction() as change:
            change.delete("id = 1")
            rival.add_columns({"extra": pa.string()})

    with pytest.raises(firn.MetadataChangedError) as raised:
        lose()
    told = server.cli("explain", raised.value.conflict.id).stdout
    for fact in ("Loser       job", "Winner      rival", "rival added column 'extra'", "Not safe"):
        assert fact in told


def test_an_engines_lost_append_is_explained_with_its_files(server, raw, orders):
    raw.update({"set_property": {"key": "commit.retry.num-retries", "value": "0"}})
    stale = lake.connect(server, **{"header.X-Firn-Writer": "notebook"}).load_table(str(raw))
    orders.append(rows(6, region="us"))
    with pytest.raises(CommitFailedException, match="firn explain") as raised:
        stale.append(pa.Table.from_pylist(lake.rows("eu", [7]), stale.schema().as_arrow()))
    told = server.cli("explain", str(raised.value).split()[-1].rstrip("]")).stdout
    for fact in ("notebook: append", "job: append", "region=us", ".parquet", "blind-appends=true"):
        assert fact in told


@pytest.mark.filterwarnings("ignore:Delete operation did not match")
def test_what_a_dead_job_and_an_engines_expiry_leave_is_removed(start_server):
    raw = Table(start_server("--history-retention", "1s")).create(
        properties={"firn.expire.enabled": "false"}
    )
    iceberg = lake.connect(raw.server).load_table(str(raw))
    for i in range(3):
        iceberg.overwrite(pa.Table.from_pylist(lake.rows("eu", [i]), iceberg.schema().as_arrow()))
    lake.write(iceberg, lake.rows("us", [9]))
    old = [each.snapshot_id for each in iceberg.snapshots()[:-1]]
    iceberg.maintenance.expire_snapshots().by_ids(old).commit()
    eventually(lambda: len(raw.history()) == 1)

    assert len(parquet_files(raw)) == 4
    raw.server.cli("orphans", raw, "--min-age", "0s", "--delete", "--force").check_returncode()
    assert len(parquet_files(raw)) == 1
    assert lake.ids(lake.load(raw)) == [2]


def test_upkeep_under_load_removes_no_file_that_is_needed(start_server, connect):
    server = start_server("--history-retention", "4s")
    hasty = {"history.expire.max-snapshot-age-ms": "300", "firn.expire.max-snapshots": "4"}
    raw = Table(server).create(properties=hasty)
    table = connect(address=server.address).table(str(raw))
    stop, appended, deleted, tags, written = threading.Event(), [], [], {}, set()

    def append(i):
        table.append(rows(i))
        appended.append(i)

    def delete(i):
        if 3 * i < len(appended):
            table.delete(f"id = {3 * i}")
            deleted.append(3 * i)

    def tag(i):
        if appended and i % 10 == 5:
            raw.update({"set_tag": {"name": f"t{i}"}})
            iceberg = lake.load(raw)
            tags[f"t{i}"] = lake.ids(iceberg, snapshot_id=iceberg.refs()[f"t{i}"].snapshot_id)

    def read_oldest(_):
        version = raw.history()[-1].version
        files = []
        scanned = verdict(lambda: files.extend(raw.files(version=version)))
        # The scan may fail only because the version has left history since it was listed.
        if scanned != "OK":
            assert (scanned, raw.history()[-1].version > version) == ("OUT_OF_RANGE", True)
        written.update(files)
        missing = [path for path in files if not local(path).exists()]
        assert not missing or raw.history()[-1].version > version

    def sweep(_):
        server.cli("orphans", raw, "--min-age", "8s", "--delete", "--force").check_returncode()

    def repeat(job):
        for i in itertools.count():
            if stop.wait(0.2):
                return
            try:
                job(i)
            except firn.ConflictError:
                continue

    with ThreadPoolExecutor(6) as pool:
        jobs = [append, delete, lambda _: table.compact(), tag, read_oldest, sweep]
        running = [pool.submit(repeat, job) for job in jobs]
        time.sleep(14)
        stop.set()
    for job in running:
        job.result()

    eventually(lambda: any(not local(path).exists() for path in written))
    iceberg = lake.load(raw)
    assert lake.ids(iceberg) == sorted(set(appended) - set(deleted))
    assert tags
    assert tags == {t: lake.ids(iceberg, snapshot_id=iceberg.refs()[t].snapshot_id) for t in tags}
    assert not json.loads(server.cli("--json", "check", raw).stdout)["problems"]
