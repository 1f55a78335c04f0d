"""The calls that read no rows: names, properties, history, explanations and purges."""

import pyarrow as pa
import pytest

import firn
from access import acting_as, certificate, token_of, write_access_file
from commit_ids import check_time_ordered
from frames import frame
from loopback import free_port
from tables import Table, append, fresh_name, local


@pytest.mark.parametrize(
    "typed", [{"gc.enabled ": " false"}, {"gc.enabled": False}, {"\ufeffgc.enabled": "false\r\n"}]
)
def test_a_property_takes_effect_however_it_is_typed(create, raw, typed):
    create(**typed, delimiter=" ", count=3)
    wanted = {"gc.enabled": "false", "delimiter": " ", "count": "3"}
    assert wanted.items() <= dict(raw.get().properties).items()


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ({"gc.enabled=false": ""}, "not the name of a property"),
        ({"gc.enabled": None}, "give text"),
        ({"gc.enabled": True, "gc.enabled ": False}, "two values"),
    ],
)
def test_a_property_that_cannot_is_refused(create, typed, reason):
    with pytest.raises(firn.InvalidArgumentError, match=reason):
        create(**typed)


def test_a_purge_says_what_it_kept(connect, server, orders, raw, caplog):
    lent = raw.tasks()[0].data_file
    lent.ClearField("columns")
    Table(server).create().commit(append(lent))
    (kept,) = connect().drop_table(orders.name, purge=True).kept
    assert [local(path) for path in kept.paths] == [local(lent.path)]
    assert kept.reason in caplog.text


def test_commit_ids_sort_by_time(create):
    table = create()
    check_time_ordered([table.append(frame("eu", i)).commit_id for i in range(5)])


def test_a_commit_has_its_principal_beside_its_writer(connect, start_server, tmp_path):
    access = write_access_file(tmp_path / "access", {"ana": ["admin = *"]})
    raw = Table(acting_as("ana", start_server("--access-file", access))).create()
    table = connect("nightly", raw.server.address, token=token_of("ana")).table(str(raw))
    loser = table.transaction()
    commit = table.find_commit(table.append(frame("eu", 1)).commit_id)
    assert (commit.writer, commit.principal) == ("nightly", "ana")
    with pytest.raises(firn.ConcurrentAppendError) as lost, loser:
        loser.upsert(frame("eu", 1), "id")
    assert lost.value.winner.principal == "ana"


def test_listing_renaming_and_dropping(connect):
    catalog, top = connect("setup"), fresh_name()
    catalog.create_namespace([top, "a.b"], properties={"owner": "ana"})
    table = catalog.create_table([top, "a.b", "t"], pa.schema([("id", pa.int64())]))
    assert [commit.writer for commit in table.history()] == ["setup"]
    (inner,) = catalog.list_namespaces(top)
    assert (inner, catalog.namespace_properties(inner)) == (f"{top}.`a.b`", {"owner": "ana"})
    assert (catalog.list_tables(top), catalog.list_tables(top, recursive=True)) == (
        [],
        [table.name],
    )

    catalog.rename_table(table.name, f"{top}.u").append([{"id": 1}])
    catalog.drop_namespace(inner)
    assert (catalog.list_namespaces(top), catalog.list_tables(top)) == ([], [f"{top}.u"])
    assert f"{top}.u" in catalog.list_tables()


def test_properties_tags_and_history(orders, monkeypatch):
    orders.set_properties({"owner": "ana", "gc.enabled": True})
    orders.remove_properties("owner")
    assert (orders.properties()["gc.enabled"], "owner" in orders.properties()) == ("true", False)
    orders.tag("audit", version=2)
    assert orders.tags() == {"audit": orders.history()[-2].snapshot_id}
    orders.remove_tag("audit")
    assert orders.tags() == {}
    monkeypatch.setattr("firn._connection._MAX_PAGE_SIZE", 2)
    assert [commit.version for commit in orders.history(5)] == [6, 5, 4, 3, 2]


def test_a_conflict_is_explained(connect, orders, rival):
    def lose():
        with orders.transaction() as change:
            change.delete("id = 1")
            rival.delete("id = 2")

    with pytest.raises(firn.ConflictError) as lost:
        lose()
    explained = connect().explain(lost.value)
    assert (explained.conflict.winner.writer, explained.retry_is_safe) == ("rival", False)
    assert explained.remedies == orders.conflicts()[0].remedies != []


def test_a_wrong_address_is_named_without_a_resend(server, start_server, tmp_path, caplog):
    crt, key = certificate(tmp_path, "server", ca := certificate(tmp_path, "ca"))
    secure = start_server("--tls-cert", crt, "--tls-key", key)
    for address, tls, cause in (
        (server.rest.uri, None, "is a URL"),
        (f"127.0.0.1:{server.http_port}", None, "is an HTTP port"),
        (f"127.0.0.1:{secure.http_port}", firn.Tls(ca=ca[0]), "is an HTTP port"),
        (server.address, firn.Tls(), "does not use TLS"),
        (secure.address, None, "needs TLS"),
        (secure.address, firn.Tls(), "is not trusted"),
    ):
        with pytest.raises(firn.InvalidArgumentError, match=cause):
            firn.connect(address, tls=tls).list_tables()

    with firn.connect(f"127.0.0.1:{server.http_port},{server.address}") as partly_right:
        assert partly_right.list_tables() == partly_right.list_tables()

    # A port on which nothing listens may be that of a server that is starting.
    with pytest.raises(firn.UnavailableError, match="nothing listens"):
        firn.connect(f"127.0.0.1:{free_port()}", resend=firn.Backoff(3)).list_tables()
    assert caplog.text.count("nothing listens") == 1
