"""Expiry and orphans where S3 is slow or failing, and on replicas."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from monitoring import scrape
from s3 import is_for_manifest, is_request, s3_error
from tables import FALSE, Table, append, change, data, local
from waiting import eventually

EXPIRE = {"set_property": {"key": "history.expire.max-snapshot-age-ms", "value": "1"}}


def replace_again_and_again(table, times):
    """Each commit leaves a manifest that only its own snapshot has."""
    table.commit(append(data("f0")))
    for i in range(times):
        table.commit_now(change("overwrite", [data(f"f{i + 1}")], [f"f{i}"], where=FALSE))
    return [each["manifest-list"] for each in table.metadata()["snapshots"][:-1]]


@contextmanager
def stalled_after_its_metadata_file(proxy, call):
    """While the block runs, S3 has the file that `call` writes, and its server has not heard."""
    written, released = threading.Event(), threading.Event()
    answer = proxy.answer

    def stall(request):
        result = answer(request)
        if is_request("PUT", ".metadata.json")(request):
            written.set()
            released.wait(60)
        return result

    proxy.answer = stall
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(call)
        try:
            assert written.wait(60)
            yield
        finally:
            released.set()
        running.result()


@pytest.mark.parametrize("work", ["publish", "update"])
def test_orphans_spare_what_another_replica_is_about_to_commit(serve, proxy, postgresql, work):
    store = postgresql.database()
    # A server that started later would publish the table at once.
    sweeper, table = serve(store=store, via=None), Table(serve(store=store)).create().fill()
    if work == "update":
        table.get()
    calls = {"publish": table.get, "update": lambda: table.update({"set_tag": {"name": "t"}})}
    with stalled_after_its_metadata_file(proxy, calls[work]):
        swept = sweeper.cli("orphans", table, "--min-age", "0s", "--force", "--delete")
        assert swept.returncode == 0, swept.stderr
    assert table.published_files() == list("ABC")


def test_expired_manifests_are_read_in_parallel(serve, proxy):
    table = Table(serve("--history-retention", "3s")).create()
    lists = replace_again_and_again(table, 8)
    proxy.forget()
    proxy.delay = 0.2
    table.update(EXPIRE)
    eventually(lambda: not any(local(each).exists() for each in lists))
    assert proxy.most_at_once_of(is_for_manifest("GET")) >= 4


def test_an_outage_beside_a_local_warehouse_only_delays_deletes(serve, proxy, bucket, tmp_path):
    flags = "--allow-location", bucket / "also", "--history-retention", "3s"
    server = serve(*flags, warehouse=tmp_path / "lake")
    table = Table(server).create(location=bucket / "also/t")
    lists = replace_again_and_again(table, 2)
    proxy.fail_next(1000, is_request("DELETE"), s3_error(500, "InternalError"))
    table.update(EXPIRE)
    eventually(lambda: scrape(server).total("firn_upkeep_failures_total") > 0)
    proxy.fail_next(0)
    eventually(lambda: not any(local(each).exists() for each in lists))
