"""Firn's catalog plug-in, under Iceberg's Java library. tests/interop/engines has real engines."""

import json
import re
import subprocess
import zipfile

import pytest

from access import acting_as, certificate, token_of, write_access_file
from commit_ids import check_time_ordered
from contract import ROOT, pb
from grpc_proxy import CommitProxy
from java import CLIENT, PLUGIN, Driver, class_path, dependencies, plugin_jar
from loopback import Mock, free_port
from pairs import File, Write
from stock import first_ids, java_appenders
from tables import COLUMNS, FALSE, Table, append, change, data, equality_delete, position_delete
from windows import LONG_WINDOW, spend_budget

A = File("A", "eu", range(1, 11))
FLINK = {"flink.job-id": "job", "flink.operator-id": "sink"}
CHECKPOINT = "flink.max-committed-checkpoint-id"
WRITER = {"etl": ["admin = *"]}
OFFSETS = "kafka.connect.offsets.control.group"


def adding(path, **more):
    return Write("append", add=[File(path, "eu")]).for_java() | more


def replacing_a(path):
    """An UPDATE of the row 5."""
    copy = File(path, "eu", A.ids)
    return Write("copy-on-write", region="eu", ids=range(5, 6), add=[copy], remove=[A]).for_java()


def epoch(number):
    return {"spark.sql.streaming.queryId": "query", "spark.sql.streaming.epochId": str(number)}


def begin(java, table, write, name="write"):
    """Returns the function that commits, and says "OK" or what was thrown."""
    java.begin(table, write, name)
    return lambda: java.ask("outcome", **{"as": name})


def came_over_grpc(table):
    """Over REST, a commit's id is its snapshot's."""
    return not table.history()[0].commit_id.isdigit()


def conflicts(table):
    return [each.refusal.conflict for each in table.call("ListConflicts").conflicts]


def test_an_update_commits_beside_other_rows_and_a_new_column(plugin, table):
    commit = begin(plugin, table, replacing_a("A2"))
    table.commit(append(data("D", "eu", 100, 110)))
    table.commit_now(change("delete", remove=["B"]))
    table.set_columns(*COLUMNS, ("note", "string"))
    assert commit() == "OK"
    assert table.files() == ["A2", "C", "D"]
    assert conflicts(table) == []


def test_commit_ids_sort_by_time(plugin, table):
    for path in "DEFGH":
        assert begin(plugin, table, adding(path))() == "OK"
    check_time_ordered([commit.commit_id for commit in reversed(table.history()[:5])])


def test_a_real_conflict_reaches_the_server_and_the_error_has_its_id(plugin, table):
    commit = begin(plugin, table, replacing_a("A2"))
    table.commit(append(data("D", "eu", 5, 5)), writer="loader")
    answer = commit()
    (conflict,) = conflicts(table)
    assert conflict.code == pb.Conflict.CODE_CONCURRENT_APPEND
    assert answer.startswith("cleanable ValidationException")
    assert conflict.id in answer
    assert "loader" in answer


def test_a_job_that_is_run_again_on_the_same_table_object_reads_the_winner(plugin, table):
    plugin.ask("hold", table)
    table.commit(append(data("D", "eu", 5, 5)))
    assert [begin(plugin, table, replacing_a("A2"))() == "OK" for _ in range(2)] == [False, True]


def test_a_file_that_is_in_the_table_is_never_offered_for_deletion(plugin, table):
    assert begin(plugin, table, adding("A"))().startswith("IllegalStateException")
    assert table.files() == ["A", "B", "C"]


def test_a_compaction_drops_the_delete_files_that_no_longer_apply(plugin, table):
    table.commit_now(change("delete", [position_delete("of-A", "A")]))
    keys = [equality_delete("key", "eu", 5), equality_delete("us-key", "us", 25)]
    table.commit_now(change("delete", keys))

    def compact(*paths):
        inputs, output = [File(path, "eu") for path in paths], File(f"{paths[0]}2", "eu")
        return begin(plugin, table, Write("compaction", remove=inputs, add=[output]).for_java())

    assert compact("A")() == "OK"
    assert table.published_files() == ["A2", "B", "C", "us-key"]
    second = compact("B")
    table.commit(change("delete", [equality_delete("late", "eu", 6)], where=FALSE))
    assert second() == "OK"
    assert table.published_files() == ["A2", "B2", "C", "late", "us-key"]


def test_a_table_shows_its_own_commit_and_can_be_serialized(plugin, table):
    plugin.ask("hold", table)
    assert begin(plugin, table, adding("D"))() == "OK"
    assert came_over_grpc(table)
    assert sorted(plugin.plan(table)) == ["A", "B", "C", "D"]
    assert plugin.ask("serialize", table) == table.snapshot()["snapshot-id"]


def test_a_write_to_a_branch_takes_the_stock_path(plugin, table):
    assert begin(plugin, table, adding("D", branch="audit"))() == "OK"
    assert (table.files(), table.history()[0].branch) == (["A", "B", "C"], "audit")


def test_a_write_never_lands_in_a_new_table_of_the_same_name(plugin, table):
    commit = begin(plugin, table, adding("D"))
    table.call("DropTable")
    table.create()
    assert commit().startswith("IllegalStateException")
    assert table.files() == []


def test_adding_a_column_outlasts_a_write_but_not_another_new_column(java, plugin, table):
    alter = Write("add column in a transaction").for_java()
    commits = [begin(each, table, alter) for each in (java, plugin)]
    table.commit(append(data("D")))
    assert "refresh is required" in commits[0]()
    assert commits[1]() == "OK"

    other = Table(table.server).create()
    commit = begin(plugin, other, alter)
    other.set_columns(*COLUMNS, ("price", "long"))
    assert commit() != "OK"
    assert "price" in other.get().schema_json


def test_appenders_share_snapshots_and_every_row_is_there(server, plugin):
    table = Table(server).create(partition=(), properties=LONG_WINDOW)
    catalog = {"catalog-impl": PLUGIN, "uri": server.rest.uri}
    run = java_appenders(plugin, catalog, str(table), first_ids(8), appends=25)
    assert (len(run["ids"]), run["failed"]) == (200, 0)
    assert sorted(row["id"] for row in plugin.ask("read", table)) == sorted(run["ids"])
    assert len(table.metadata()["snapshots"]) < 200


def test_a_summary_reaches_a_snapshot_on_a_busy_table(server, plugin):
    table = Table(server).create(properties=LONG_WINDOW)
    spend_budget(table)
    assert begin(plugin, table, adding("D", summary={"run": "42"}))() == "OK"
    assert table.snapshot()["summary"]["run"] == "42"


def test_flink_commits_checkpoints_in_a_row_until_its_twin_has_committed(plugin, table):
    plugin.ask("hold", table)
    for path in "DE":
        assert begin(plugin, table, adding(path, summary=FLINK))() == "OK"
        table.commit(append(data(f"beside-{path}")))
    table.commit_now(append(data("twin")), snapshot_properties=FLINK)
    assert begin(plugin, table, adding("F", summary=FLINK))().startswith("IllegalStateException")
    assert "F" not in table.files()


@pytest.mark.parametrize(("twins_epoch", "lands"), [(7, False), (8, False), (6, True)])
def test_spark_skips_an_epoch_that_its_twin_has_committed(plugin, table, twins_epoch, lands):
    commit = begin(plugin, table, adding("D", summary=epoch(7)))
    table.commit_now(append(data("twin")), snapshot_properties=epoch(twins_epoch))
    assert commit() == "OK"
    assert ("D" in table.files()) == lands


def test_two_writes_of_one_spark_job_may_name_the_same_epoch(plugin, table):
    for path in "DE":
        assert begin(plugin, table, adding(path, summary=epoch(7)))() == "OK"
    assert table.files() == ["A", "B", "C", "D", "E"]


@pytest.mark.parametrize(
    ("summary", "answer"), [(epoch(7), "OK"), (FLINK | {CHECKPOINT: "7"}, "IllegalStateException")]
)
def test_a_stream_notices_its_twin_on_the_stock_path_too(faulty, table, summary, answer):
    proxy, java = faulty
    commit = begin(java, table, adding("D", summary=summary))
    table.commit_now(append(data("twin")), snapshot_properties=summary)
    proxy.faults = [(False, "UNAUTHENTICATED")]
    assert commit().startswith(answer)
    assert "D" not in table.files()


def test_kafka_connects_validator_sees_its_twin(plugin, table):
    commit = begin(plugin, table, adding("D", summary={OFFSETS: "{}"}, unless_key=OFFSETS))
    table.commit_now(append(data("twin")), snapshot_properties={OFFSETS: "{}"})
    assert "ancestry validation failed" in commit()
    assert "D" not in table.files()


@pytest.fixture(scope="module")
def faulty(server):
    with CommitProxy(server) as proxy:
        properties = {"firn.grpc.address": proxy.address, "firn.commit.resend-ms": 3000}
        with Driver(server.rest.uri, catalog=PLUGIN, properties=properties) as java:
            yield proxy, java


def test_a_commit_whose_answer_is_lost_lands_once(faulty, table):
    proxy, java = faulty
    proxy.faults = [(True, "UNAVAILABLE"), (False, "INTERNAL")]
    assert begin(java, table, replacing_a("A2"))() == "OK"
    assert (table.files(), table.version().version) == (["A2", "B", "C"], 3)


@pytest.mark.parametrize(
    "later", [["UNAUTHENTICATED"], ["NOT_FOUND"], ["INVALID_ARGUMENT"], ["UNAVAILABLE"] * 100]
)
def test_a_commit_in_doubt_keeps_its_files_and_never_takes_the_stock_path(faulty, table, later):
    proxy, java = faulty
    proxy.faults = [(True, "DEADLINE_EXCEEDED"), *((False, status) for status in later)]
    commit = begin(java, table, adding("D"))
    assert commit().startswith("CommitStateUnknownException")
    proxy.faults = [(False, "INVALID_ARGUMENT")]
    assert commit().startswith("CommitStateUnknownException")
    assert commit() == "OK"
    assert (table.files(), table.version().version) == (["A", "B", "C", "D"], 3)


def test_a_request_that_the_server_does_not_understand_takes_the_stock_path(faulty, table):
    proxy, java = faulty
    proxy.faults = [(False, "INVALID_ARGUMENT")]
    assert begin(java, table, adding("D"))() == "OK"
    assert ("D" in table.files(), came_over_grpc(table)) == (True, False)


def test_a_job_that_cannot_reach_the_grpc_port_commits_over_rest(server, table):
    properties = {"firn.grpc.address": f":{free_port()}"}
    with Driver(server.rest.uri, catalog=PLUGIN, properties=properties) as java:
        assert begin(java, table, adding("D"))() == "OK"
    assert ("D" in table.files(), came_over_grpc(table)) == (True, False)


def test_it_runs_on_iceberg_1_11(server, table):
    with Driver(server.rest.uri, catalog=PLUGIN, release="1.11.0") as java:
        assert begin(java, table, adding("D"))() == "OK"
        assert java.ask("serialize", table) == table.snapshot()["snapshot-id"]
    assert came_over_grpc(table)


def test_one_token_and_trust_store_serve_both_ports(start_server, tmp_path):
    ca = certificate(tmp_path, "ca")
    crt, key = certificate(tmp_path, "server", ca)
    trusted = tmp_path / "trusted.p12"
    keytool = ["keytool", "-importcert", "-noprompt", "-storepass", "secret"]
    subprocess.run([*keytool, "-file", ca[0], "-keystore", trusted], check=True)
    server = start_server()
    table = Table(server).create()
    server.stop()
    access = write_access_file(tmp_path / "access.ini", WRITER)
    server.flags = ("--tls-cert", crt, "--tls-key", key, "--access-file", access)
    server.start()

    trust = (f"-Djavax.net.ssl.trustStore={trusted}", "-Djavax.net.ssl.trustStorePassword=secret")
    uri = f"https://127.0.0.1:{server.http_port}"
    with Driver(uri, *trust, catalog=PLUGIN, properties={"token": token_of("etl")}) as java:
        assert begin(java, table, adding("D"))() == "OK"
    server.stop()
    server.flags = ()
    server.start()
    assert (table.history()[0].principal, came_over_grpc(table)) == ("etl", True)


def test_grpc_shares_the_rest_clients_login(start_server, tmp_path):
    server = start_server("--access-file", write_access_file(tmp_path / "access.ini", WRITER))
    table = Table(acting_as("etl", server)).create()
    granted = json.dumps({"access_token": token_of("etl"), "token_type": "bearer"})
    with Mock(lambda _: (200, granted)) as provider:
        login = {"credential": "etl:secret", "oauth2-server-uri": f"{provider.uri}/token"}
        with Driver(server.rest.uri, catalog=PLUGIN, properties=login) as java:
            commit = begin(java, table, adding("D"))
            provider.refuse()
            assert commit() == "OK"
            provider.listen()
    assert came_over_grpc(table)


def test_a_table_of_a_warehouse_is_committed_under_its_whole_name(server, elsewhere):
    warehouse = {"name": "plugged", "location": str(elsewhere / "plugged")}
    server.call("CreateWarehouse", warehouse=warehouse)
    server.call("CreateNamespace", namespace=["plugged", "sales"])
    table = Table(server, pb.TableName(namespace=["plugged", "sales"], name="t")).create()
    as_mounted = Table(server, pb.TableName(namespace=["sales"], name="t"))
    with Driver(server.rest.uri, catalog=PLUGIN, properties={"warehouse": "plugged"}) as java:
        assert begin(java, as_mounted, adding("D"))() == "OK"
    assert came_over_grpc(table)


def test_the_jar_has_no_class_that_an_engine_might_have():
    names = zipfile.ZipFile(plugin_jar()).namelist()
    assert [n for n in names if n.endswith(".class") and not n.startswith("firn/")] == []


def run_with_plain_client(folder, source):
    plugin_jar()
    (folder / "Example.java").write_text(source)
    needed = dependencies(CLIENT, "-DincludeScope=runtime")
    jars = class_path(*CLIENT.glob("target/firn-client*.jar"), *needed)
    return subprocess.check_output(["java", "-cp", jars, folder / "Example.java"], text=True)


LOGS_IN = """
class Example {
  public static void main(String[] arguments) throws Exception {
    var login = new firn.client.Login(java.net.URI.create("%s"), "etl", "a&b", null);
    System.out.println(login.get());  // It has expired by the next call.
    System.out.println(login.get());
    Thread.sleep(3100);  // Its renewal is due, and fails.
    System.out.println(login.get());
  }
}
"""


def test_the_plain_client_renews_its_login_and_outlasts_an_outage(tmp_path):
    answers = iter([("first", 0), ("second", 6)])

    def respond(_):
        token, lifetime = next(answers, (None, 0))
        return 200 if token else 503, json.dumps({"access_token": token, "expires_in": lifetime})

    with Mock(respond) as provider:
        tokens = run_with_plain_client(tmp_path, LOGS_IN % provider.uri).split()
    assert (tokens, len(provider.requests)) == (["first", "second", "second"], 3)
    assert b"client_secret=a%26b" in provider.requests[0].body


def test_the_plain_clients_example_in_the_docs(server, tmp_path):
    (example,) = re.findall(r"```java\n(.*?)```", (ROOT / "docs/java.md").read_text(), re.S)
    table = Table(server).create(partition=())
    example = example.replace("127.0.0.1:8180", server.address).replace('"orders"', '"t"')
    run_with_plain_client(tmp_path, example.replace("sales", table.name.namespace[0]))
    assert len(table.files()) == 1
