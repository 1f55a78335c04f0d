"""An S3 that is slow, busy or away."""

import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from faults import readiness
from rest import RestTable, ok, refused, set_properties
from s3 import is_for_manifest, is_request, s3_error
from tables import Table, append, change, data, failure, local, verdict
from waiting import eventually

ATTEMPTS = 4
is_metadata_write = is_request("PUT", ".metadata.json")


def attempts(proxy, only):
    """How often each object was asked for."""
    return list(Counter(each.path for each in proxy.requests if only(each)).values())


def takes_commits(server):
    return requests.get(f"{server.rest.uri}/readyz/commits", timeout=30).ok


def with_eight_snapshots(server):
    """Each adds a manifest. None is published yet."""
    table = Table(server).create(properties={"commit.manifest-merge.enabled": "false"})
    for i in range(8):
        table.commit(append(data(f"f{i}")), snapshot_properties={"job": str(i)})
    return table


@pytest.mark.parametrize("answer", [s3_error(503, "SlowDown"), s3_error(500, "InternalError")])
def test_a_write_is_tried_again(serve, proxy, answer):
    table = Table(serve())
    proxy.fail_next(ATTEMPTS - 1, is_metadata_write, answer)
    table.create()
    assert attempts(proxy, is_metadata_write) == [ATTEMPTS]
    assert local(table.get().metadata_location).exists()


def test_a_read_is_tried_again(serve, proxy):
    table = Table(serve()).create()
    new = table.write_metadata(table.metadata() | {"properties": {"a": "b"}})
    is_read = is_request("GET", local(new).name)
    proxy.fail_next(ATTEMPTS - 1, is_read)
    table.swap(table.get().metadata_location, new)
    assert attempts(proxy, is_read) == [ATTEMPTS]


@pytest.mark.parametrize(
    ("status", "code", "tries"), [(500, "InternalError", ATTEMPTS), (403, "AccessDenied", 1)]
)
def test_the_tries_are_bounded_and_the_error_is_passed_on(serve, proxy, status, code, tries):
    table = Table(serve())
    proxy.fail_next(1000, is_metadata_write, s3_error(status, code))
    failure(table.create, "UNAVAILABLE", code)
    assert attempts(proxy, is_metadata_write) == [tries]
    failure(table.get, "NOT_FOUND")


def test_a_rest_commit_that_s3_failed_is_500_and_can_be_sent_again(serve, proxy):
    door = RestTable(Table(serve()).create())
    key = {"Idempotency-Key": str(uuid.uuid4())}
    proxy.fail_next(ATTEMPTS, is_metadata_write, s3_error(500, "InternalError"))
    refused(door.commit(set_properties(a="b"), headers=key), 500, text="InternalError")
    assert "a" not in door.metadata()["properties"]
    assert ok(door.commit(set_properties(a="b"), headers=key))["metadata"]["properties"]["a"] == "b"


def test_a_silent_store_times_out(serve, proxy):
    def is_write(request):  # The health check writes too, whenever it is due.
        return request.method == "PUT" and ".firn-readiness" not in request.path

    table = Table(serve("--s3-timeout", "200ms"))
    proxy.forget()
    with proxy.outage("hang"):
        failure(table.create, "UNAVAILABLE")
        assert attempts(proxy, is_write) == [ATTEMPTS]
    eventually(lambda: verdict(table.create) == "OK")


def test_commits_do_not_wait_for_a_publication_that_hangs(serve, proxy):
    table = Table(serve("--s3-timeout", "10m")).create().fill()
    with ThreadPoolExecutor(1) as pool:
        with proxy.outage("hang"):
            publication = pool.submit(table.published_files)
            eventually(lambda: attempts(proxy, is_request("PUT", ".avro")))
            table.commit(append(data("D")))
            table.commit_now(change("delete", remove=["A"]))
            assert table.files() == ["B", "C", "D"]
            assert not publication.done()
        publication.result()
    assert table.published_files() == ["B", "C", "D"]


def test_connections_are_reused(serve, proxy):
    table = Table(serve()).create()
    for i in range(30):
        table.commit(append(data(f"f{i}")), wait_for_publish=True)
    assert len(proxy.requests) >= 90
    assert proxy.connections <= len(proxy.requests) / 8


def test_a_connection_that_s3_has_closed_costs_no_call(serve, proxy):
    table = Table(serve()).create().fill()
    proxy.refuse()
    proxy.listen()
    assert table.published_files() == ["A", "B", "C"]


def test_manifests_are_read_in_parallel(serve, proxy):
    pointer = with_eight_snapshots(serve()).call("DropTable").metadata_location
    table = Table(serve())
    proxy.forget()
    proxy.delay = 0.2
    table.call("RegisterTable", metadata_location=pointer)
    assert len(table.files()) == 8
    assert proxy.most_at_once_of(is_request("GET", ".avro")) >= 4


def test_manifests_are_written_in_parallel(serve, proxy):
    table = with_eight_snapshots(serve())
    proxy.delay = 0.2
    assert table.published_files() == [f"f{i}" for i in range(8)]
    assert proxy.most_at_once_of(is_for_manifest("PUT")) >= 4


@pytest.mark.parametrize("how", ["refuse", "hang"])
def test_commits_go_on_up_to_the_backlog_and_are_published_afterwards(serve, proxy, how):
    server = serve("--max-backlog", "20", "--s3-timeout", "200ms")
    table = Table(server).create(properties={"firn.publish.interval-ms": "10"})
    names = [f"f{i:02}" for i in range(21)]

    with proxy.outage(how):
        verdicts = [verdict(lambda n=name: table.commit(append(data(n)))) for name in names]
        assert verdicts == ["OK"] * 20 + ["RESOURCE_EXHAUSTED"]
        assert table.files() == names[:20]
        failure(table.get, "UNAVAILABLE")
        eventually(lambda: readiness(server) == (True, False))
        assert takes_commits(server)

    eventually(lambda: table.history()[0].HasField("snapshot_id"))
    eventually(lambda: readiness(server) == (True, True))
    table.commit(append(data(names[20])))
    assert table.published_files() == names


def test_a_server_starts_and_takes_commits_while_s3_is_down(serve, proxy):
    server = serve()
    table = Table(server).create().fill()
    server.kill()
    with proxy.outage():
        server.start()
        table.commit(append(data("D")))
        assert (readiness(server), takes_commits(server)) == ((True, False), True)
    eventually(lambda: readiness(server) == (True, True))
    assert table.published_files() == ["A", "B", "C", "D"]


def test_a_missing_bucket_is_an_outage_and_not_a_loss_of_files(serve, minio, bucket):
    server = serve()
    table = Table(server).create()
    (bucket / "wh/data").write_bytes(bytes(100))
    table.commit(append(data(str(bucket / "wh/data"))))
    pointer = table.get().metadata_location
    new = table.write_metadata(table.metadata())
    server.kill()
    objects = {path: path.read_bytes() for path in bucket.rglob("*")}
    for path in objects:
        path.unlink()
    minio.client.delete_bucket(Bucket=bucket.bucket)
    server.start()

    failure(Table(server).create, "UNAVAILABLE", "NoSuchBucket")
    failure(lambda: table.swap(pointer, new), "UNAVAILABLE", "NoSuchBucket")
    refused(server.rest.get(RestTable(table).path), 503, text="NoSuchBucket")
    for flags in ([], ["--republish"]):
        result = server.cli("check", table, "--json", *flags)
        assert "UNAVAILABLE" in result.stdout
        assert "problems" not in result.stdout
    assert readiness(server) == (True, False)

    minio.client.create_bucket(Bucket=bucket.bucket)
    for path, contents in objects.items():
        path.write_bytes(contents)
    assert table.get().metadata_location == pointer
    assert "no problem" in server.cli("check", table).stdout


def test_a_check_finds_an_object_that_is_really_lost(serve, bucket):
    table = Table(serve()).create()
    (bucket / "wh/short").write_text("short")
    table.commit(append(data(str(bucket / "wh/short")), data(str(bucket / "wh/lost"))))
    report = table.server.cli("check", table).stdout
    assert "wh/lost is missing" in report
    assert "wh/short has 5 bytes" in report
