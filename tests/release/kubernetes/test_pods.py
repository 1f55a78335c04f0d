"""Real servers and load tests, started from the pods that the controllers made."""

import json
import shutil

import pytest
import requests
from kube import MANIFESTS, Namespace, patiently, run
from node import Node

from contract import BIN
from firn import Tls, connect
from frames import frame
from s3 import S3Proxy

APPEND = {"operation": "append", "add_files": [{"path": "/a", "record_count": 1, "size_bytes": 9}]}


def short_load(seconds=1):
    args = ["hot-append", "--writers", 4, "--connections", 2, "--warm-up", 0, "--json"]
    return {"loadTest": {"enabled": True, "args": [*args, "--seconds", seconds, "--rate", 200]}}


def operations(job):
    (report,) = (line for line in job.finish().splitlines() if line.startswith("{"))
    assert json.loads(report)["gave_up"] == 0
    return json.loads(report)["operations"]


def admin(server, *flags):
    """Runs `firn` against this one replica."""
    token = server.node.namespace.secret("firn-access")["admin-token"]
    start = BIN / "firn", "--server", f"127.0.0.1:{server.ports['grpc']}", "--token", token, *flags
    return lambda *arguments, stdin=None: run(*start, *arguments, stdin=stdin)


def make_table(firn):
    firn("namespace", "create", "sales")
    firn("table", "create", "sales.orders", "--schema", "id long")


def get(server, path, ca=None, token=None, **options):
    url = f"http{'s' if ca else ''}://127.0.0.1:{server.ports['http']}{path}"
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return requests.get(url, verify=ca, headers=headers, timeout=60, **options)


def test_on_rocksdb_the_catalog_outlives_the_pod(namespace, node, ca):
    namespace.install({"tls": {"secret": "tls"}} | short_load())
    (server,) = node.serve(1)
    assert server.passes("livenessProbe")
    assert get(server, "/v1/namespaces", ca).status_code == 401
    make_table(admin(server, "--tls-ca", ca))
    admin(server, "--tls-ca", ca)("commit", "sales.orders", json.dumps(APPEND))
    assert operations(node.start(namespace.start_load_test())) > 0

    lines = [json.loads(line) for line in server.delete().splitlines()]
    assert any(line.get("principal") == "admin" for line in lines)
    (server,) = node.serve(1)
    assert "/a" in admin(server, "--tls-ca", ca)("files", "sales.orders")


def test_on_postgresql_the_load_test_spreads_and_outlives_a_replica(
    namespace, node, ca, on_postgresql
):
    namespace.install(on_postgresql | {"tls": {"secret": "tls"}} | short_load(12))
    servers = node.serve(3)
    for server in servers:
        assert server.passes("livenessProbe")
        assert get(server, "/readyz", ca).ok
        assert get(server, "/v1/namespaces", ca).status_code == 401

    job = node.start(namespace.start_load_test())
    for server in servers:
        patiently(lambda server=server: '"call":"Commit' in server.log.read_text())
    servers[0].delete()
    assert job.is_running()
    assert operations(job) > 0


def test_the_compactor_compacts_over_tls(namespace, node, ca, on_postgresql):
    values = on_postgresql | {"tls": {"secret": "tls"}, "replicas": 1}
    namespace.install(values)
    token = namespace.secret("firn-access")["admin-token"]
    namespace.kubectl("create", "secret", "generic", "token", f"--from-literal=token={token}")
    keys = namespace.secret(values["warehouse"]["credentialsSecret"])
    compactor = {"enabled": True, "tokenSecret": "token", "args": ["--interval", 0.2]}
    compactor["extraEnv"] = [{"name": name, "value": value} for name, value in keys.items()]
    namespace.install(values | {"compactor": compactor})
    (server,) = node.serve(1)
    storage = {"s3.access-key-id": keys["AWS_ACCESS_KEY_ID"]}
    storage["s3.secret-access-key"] = keys["AWS_SECRET_ACCESS_KEY"]
    address = f"127.0.0.1:{server.ports['grpc']}"
    with connect(address, token=token, tls=Tls(ca), storage=storage) as catalog:
        catalog.create_namespace("sales")
        enabled = {"firn.compact.enabled": True}
        table = catalog.create_table("sales.orders", frame("eu", 1).schema, properties=enabled)
        for key in range(5):
            table.append(frame("eu", key))
        worker = node.start(namespace.pods(1, "compactor")[0])
        patiently(lambda: len([*table.scan_files()]) == 1)
    metrics = requests.get(f"http://127.0.0.1:{worker.ports['metrics']}/metrics", timeout=60)
    assert "firn_compactor_tables 1" in metrics.text
    worker.delete()


def test_replicas_share_a_claim(namespace, node, on_postgresql):
    values = {"store": on_postgresql["store"], "warehouse": {"claim": "lake"}, "replicas": 2}
    namespace.install(values)
    first, second = node.serve(2)
    make_table(admin(first))
    admin(first)("commit", "sales.orders", json.dumps(APPEND))
    assert "/a" in admin(second)("files", "sales.orders")
    assert list(second.path("/warehouse").rglob("*.metadata.json"))
    assert not list(second.path("/var/lib/firn").iterdir())


def test_readiness_follows_the_database_and_not_the_warehouse(
    namespace, node, on_postgresql, database, minio
):
    proxy = S3Proxy(minio)
    on_postgresql["config"]["s3-endpoint"] = proxy.endpoint
    namespace.install(on_postgresql | {"replicas": 1})
    (server,) = node.serve(1)
    make_table(admin(server))
    with proxy.outage():
        patiently(lambda: not get(server, "/readyz").ok)
        assert server.passes("readinessProbe")
        patiently(lambda: "\nfirn_warehouse_up 0" in get(server, "/metrics").text)
        admin(server)("commit", "sales.orders", json.dumps(APPEND))

    database.stop()
    try:
        patiently(lambda: not server.passes("readinessProbe"))
        assert server.passes("livenessProbe")
        patiently(lambda: "\nfirn_store_up 0" in get(server, "/metrics").text)
    finally:
        database.start()
    server.wait_for("readinessProbe")


def test_with_client_certificates(namespace, node, ca):
    tls = {"secret": "tls", "clientCaSecret": "client", "clientSecret": "client"}
    namespace.install({"tls": tls, "auth": {"enabled": False}} | short_load())
    (server,) = node.serve(1)
    assert server.passes("livenessProbe")
    with pytest.raises(requests.ConnectionError):
        get(server, "/v1/namespaces", ca)
    assert operations(node.start(namespace.start_load_test())) > 0


def test_without_authentication(namespace, node):
    assert "anyone who can connect" in namespace.install({"auth": {"enabled": False}})
    (server,) = node.serve(1)
    assert get(server, "/v1/namespaces").ok


def test_a_new_caller_needs_no_restart(namespace, node):
    namespace.install({})
    (server,) = node.serve(1)
    made = json.loads(run(BIN / "firn", "--json", "token"))
    namespace.install({"auth": {"access": f"[etl]\ntoken = {made['hash']}\nread = *"}})
    server.sync_volumes()
    patiently(lambda: get(server, "/v1/namespaces", token=made["token"]).ok)
    assert [path.name for path in server.path("/etc/firn/access").iterdir()] == ["access.ini"]


def test_in_maintenance_the_store_is_restored_or_moved(namespace, node, tmp_path, database):
    shared = {"warehouse": {"claim": "lake"}, "replicas": 1}

    def switch(maintenance):
        old = namespace.pods(1)[0]["metadata"]["uid"]
        namespace.install(shared | {"store": {"rocksdb": {"maintenance": maintenance}}})
        patiently(lambda: namespace.pods(1)[0]["metadata"]["uid"] != old)

    namespace.install(shared)
    (server,) = node.serve(1)
    make_table(admin(server))
    admin(server)("backup", tmp_path / "backup")
    admin(server)("namespace", "create", "later")
    server.delete()

    switch(True)
    idle = node.start(namespace.pods(1)[0])
    shutil.copy(tmp_path / "backup", idle.path("/var/lib/firn"))
    idle.exec("mv", "/var/lib/firn/store", "/var/lib/firn/store.old")
    idle.exec("firn-server", "restore", "/var/lib/firn/backup")
    url = database.database()
    idle.exec("firn-server", "copy", "--from", "/var/lib/firn", "--store", url)
    assert not idle.passes("readinessProbe")
    idle.delete()

    def has_the_backup():
        (server,) = node.serve(1)
        assert "orders" in admin(server)("table", "list", "sales")
        assert "later" not in admin(server)("namespace", "list")

    switch(False)
    has_the_backup()

    namespace.add_secret("database", {"uri": url})
    namespace.install(
        shared | {"store": {"type": "postgresql", "postgresql": {"secret": "database"}}}
    )
    namespace.kubectl("delete", "pod", "firn-0")  # As the garbage collector would.
    has_the_backup()


@pytest.fixture(scope="module")
def firn_namespace(kubeconfig):
    made = Namespace(kubeconfig, "firn").create()
    token = json.loads(run(BIN / "firn", "--json", "token"))
    access = f"[admin]\ntoken = {token['hash']}\nadmin = *\n"
    made.add_secret("firn-access", {"admin-token": token["token"], "access.ini": access})
    return made


@pytest.mark.parametrize(("form", "replicas"), [("rocksdb", 1), ("postgresql", 3)])
def test_the_plain_manifests(firn_namespace, tmp_path, database, minio, form, replicas):
    namespace, node = firn_namespace, Node(firn_namespace, tmp_path)
    if form == "postgresql":
        where = {"FIRN_S3_ENDPOINT": minio.endpoint, "FIRN_S3_REGION": minio.region}
        namespace.add_secret("firn-s3", minio.environment() | where)
        namespace.add_secret("firn-database", {"uri": database.database()})
    text = "".join((MANIFESTS / f"{n}.yaml").read_text() for n in (form, "monitoring", "load-test"))
    text = text.replace("<bucket>", minio.bucket().bucket)
    namespace.kubectl("apply", "-f-", stdin=text)
    try:
        node.serve(replicas)
        (pod,) = namespace.pods(1, "load-test")
        arguments = pod["spec"]["containers"][0]["args"]
        arguments[arguments.index("--seconds") + 1] = "1"
        node.start(pod).finish()
    finally:
        node.close()
        namespace.kubectl("delete", "-f-", stdin=text)
        namespace.kubectl("delete", "replicasets,pods", "--all")
