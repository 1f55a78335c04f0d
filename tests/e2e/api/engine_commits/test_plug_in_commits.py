"""What `Commit` and /v1/config offer to a client that runs inside an Iceberg engine."""

import pytest
from stale import FLINK, NEIGHBOURS, STREAMS, Planned

from rest import RestTable, ok, refused
from server import Server, refusal
from tables import (
    COLUMNS,
    FALSE,
    Table,
    append,
    change,
    conflict_of,
    data,
    equality_delete,
    failure,
    position_delete,
    spec,
    vector,
    verdict,
    where,
)
from windows import LONG_WINDOW, spend_budget

EU = where("region", "EQ", "eu")
REPLACE_A = change("overwrite", [data("A2", "eu", 1, 10)], ["A"], where=EU)
TWIN = "CONCURRENT_TRANSACTION, stop"


def as_read(table):
    """The base of a writer that loads the table now."""
    return {"base_snapshot": {"snapshot_id": table.snapshot()["snapshot-id"]}}


class TestBaseSnapshot:
    def test_a_commit_is_checked_against_what_came_after_the_snapshot(self, table):
        read = as_read(table)
        table.commit(append(data("elsewhere", "us")))
        table.commit(REPLACE_A, **read)
        assert table.history()[0].base_version == 2
        late = change("delete", remove=["B"], where=EU)
        conflict = conflict_of(failure(lambda: table.commit(late, **read), "FAILED_PRECONDITION"))
        assert conflict.winner.version == 4
        explained = table.server.call("ExplainConflict", id=conflict.id).refusal
        assert explained.loser.base_version == 2

    def test_the_base_is_the_last_version_with_the_snapshot(self, table):
        read = as_read(table)
        table.set_columns(*COLUMNS, ("note", "string"))
        table.commit(REPLACE_A, **read)
        assert table.history()[0].base_version == 3

    def test_a_schema_id_shows_a_change_that_the_snapshot_hides(self, table):
        read = as_read(table)
        table.set_columns(*COLUMNS, ("note", "string", True))
        old = append(data("M"), schema_id=0)
        assert verdict(lambda: table.commit(old, **read)) == "METADATA_CHANGED, stop"

    def test_a_file_does_not_get_a_spec_that_came_after_the_snapshot(self, server):
        table = Table(server).create(partition=[(1, "bucket[4]", "of_4")])
        table.update({"set_partition_spec_json": spec((1, "bucket[8]", "of_8"))})
        unsaid, said = (append(data("M", 3, **fields)) for fields in ({}, {"spec_id": 0}))
        failure(lambda: table.commit(unsaid, base_snapshot={}), "INVALID_ARGUMENT", "spec_id")
        table.commit(said, base_snapshot={})

    def test_no_snapshot_is_the_empty_table(self, server):
        table = Table(server).create()
        table.commit(append(data("M"), where=EU), base_snapshot={})
        second = append(data("N"), where=EU)
        assert verdict(lambda: table.commit(second, base_snapshot={})).startswith("CONCURRENT_APP")

    def test_a_snapshot_that_was_rolled_back_is_no_base_for_a_reader(self, table):
        first = table.snapshot()["snapshot-id"]
        table.commit(append(data("bad")))
        read = as_read(table)
        table.update({"rollback_to_snapshot_id": first})
        assert verdict(lambda: table.commit(REPLACE_A, **read)) == "METADATA_CHANGED, replan"

    @pytest.mark.parametrize("what", [REPLACE_A, append(data("M"))], ids=["reader", "blind"])
    @pytest.mark.parametrize("snapshot_id", [0, 12345])
    def test_a_snapshot_that_main_never_had_is_expired_history(self, table, what, snapshot_id):
        unknown = {"base_snapshot": {"snapshot_id": snapshot_id}}
        assert verdict(lambda: table.commit(what, **unknown)) == "HISTORY_EXPIRED, replan"

    def test_the_base_may_have_a_uuid_too_but_no_version(self, table):
        read, base = as_read(table), table.version()
        failure(lambda: table.commit(REPLACE_A, base, **read), "INVALID_ARGUMENT", "not both")
        other = {"table_uuid": Table(table.server).create().version().table_uuid}
        assert verdict(lambda: table.commit(REPLACE_A, other, **read)) == "TABLE_REPLACED, stop"
        table.commit(REPLACE_A, {"table_uuid": base.table_uuid}, **read)

    def test_a_resend_gets_the_first_answer(self, table):
        read = as_read(table)
        first, again = (table.commit(REPLACE_A, commit_id="once", **read) for _ in range(2))
        assert (again.replayed, again.version) == (True, first.version)


@pytest.mark.parametrize("operation", ["append", "overwrite", "delete"])
@pytest.mark.parametrize("format_version", [1, 2, 3])
def test_an_empty_commit_must_be_asked_for(server, format_version, operation):
    table = Table(server).create(format_version=format_version)
    failure(lambda: table.commit_now(change(operation)), "INVALID_ARGUMENT", "allow_empty")
    table.commit_now(change(operation, allow_empty=True), snapshot_properties=FLINK)
    assert (FLINK | {"operation": operation}).items() <= table.snapshot()["summary"].items()
    assert table.published_files() == []


def test_an_empty_commit_is_checked_like_any_other(table):
    base = table.version()
    table.commit(append(data("N")))
    nothing = change("delete", where=EU, allow_empty=True)
    assert verdict(lambda: table.commit(nothing, base)) == "CONCURRENT_APPEND, replan"
    assert verdict(lambda: table.commit_now(change("rewrite", allow_empty=True))) != "OK"


def test_a_compaction_can_drop_the_deletes_that_no_longer_apply(table):
    deletes = [position_delete(f"in-{path}", path) for path in "AB"]
    table.commit_now(change("delete", deletes))
    base = table.commit_now(change("delete", [equality_delete("old", "eu", 5)])).version
    table.commit_now(change("delete", [equality_delete("new", "eu", 6)]))
    table.commit(change("rewrite", [data("K")], ["A"], drop_unused_deletes=True), base)
    assert table.published_files() == ["B", "C", "K", "in-B", "new"]
    table.commit(change("rewrite", [data("L")], ["B"], drop_unused_deletes=True), base)
    assert table.published_files() == ["C", "K", "L", "new"]


class TestDeletesOnOwnFiles:
    @pytest.mark.parametrize(("format_version", "delete"), [(2, position_delete), (3, vector)])
    def test_they_apply_and_need_no_base(self, server, format_version, delete):
        table = Table(server).create(format_version=format_version).fill()
        table.commit(change("overwrite", [delete("p", "M"), data("M")], where=FALSE))
        assert table.plan() == {"A": [], "B": [], "C": [], "M": ["p"]}
        assert table.published_files() == ["A", "B", "C", "M", "p"]

    def test_a_vector_goes_with_its_file(self, server):
        table = Table(server).create(format_version=3)
        table.commit(change("overwrite", [data("M"), vector("v", "M")], where=FALSE))
        table.commit_now(change("delete", remove=["M"]))
        assert table.published_files() == []

    @pytest.mark.parametrize(
        ("deletes", "reason"),
        [
            ([vector("v", "M", "us")], "not in its target's partition"),
            ([vector("v", "M"), vector("w", "M")], "two deletion vectors"),
            ([vector("v", "M"), vector("w", "v")], "is not in the table"),
        ],
    )
    def test_they_must_fit_their_file(self, server, deletes, reason):
        table = Table(server).create(format_version=3)
        what = change("overwrite", [data("M"), *deletes], where=FALSE)
        failure(lambda: table.commit_now(what), "INVALID_ARGUMENT", reason)


class TestSharedSnapshots:
    def summaries(self, table, key):
        return [s["summary"][key] for s in table.metadata()["snapshots"] if key in s["summary"]]

    def test_properties_are_published_while_commits_get_their_own_snapshots(self, table):
        table.commit(append(data("M")), snapshot_properties={"app": "a"}, may_share_snapshot=True)
        assert self.summaries(table, "app") == ["a"]

    def test_in_a_window_they_are_left_out_unless_they_name_a_stream(self, server):
        table = Table(server).create(properties=LONG_WINDOW)
        spend_budget(table)
        table.commit(append(data("own")), snapshot_properties={"app": "own"})
        table.commit(append(data("F")), snapshot_properties=FLINK, may_share_snapshot=True)
        for i in range(20):
            shared = {"snapshot_properties": {"shared": str(i)}, "may_share_snapshot": True}
            table.commit(append(data(f"shared-{i}")), **shared)
        assert self.summaries(table, "app") == ["own"]
        assert self.summaries(table, "flink.job-id") == ["job"]
        # The budget grows back with time, so some may have had a snapshot of their own.
        alone = {c.version for c in table.history() if c.snapshot_is_exact}
        published = [
            s["summary"] for s in table.metadata()["snapshots"] if "shared" in s["summary"]
        ]
        assert len(published) < 20
        assert all(
            each["added-data-files"] == "1" and int(each["firn.last-version"]) in alone
            for each in published
        )
        assert len([path for path in table.published_files() if "shared" in path]) == 20


@pytest.mark.parametrize("engine", STREAMS)
class TestFencing:
    def commit(self, table, path, summary, **base):
        what = append(data(path))
        return verdict(lambda: table.commit(what, snapshot_properties=summary, **base))

    def test_a_twin_is_refused_until_it_has_read_its_rivals_commit(self, table, engine):
        own, read, base = STREAMS[engine], as_read(table), table.version()
        assert self.commit(table, "M", own, **read) == "OK"
        assert self.commit(table, "Z", own, **read) == TWIN
        assert self.commit(table, "Z", own, base=base) == TWIN
        assert self.commit(table, "N", NEIGHBOURS[engine], **read) == "OK"
        assert self.commit(table, "next", own, **as_read(table)) == "OK"

    def test_twins_are_fenced_across_the_two_ports(self, table, engine):
        own = STREAMS[engine]
        over_rest = Planned(table, append(data("Z")), own)
        assert self.commit(table, "M", own, **as_read(table)) == "OK"
        refused(over_rest.send(), 409, text="CONCURRENT_TRANSACTION")

        read, manifests = as_read(table), table.snapshot()["manifest-list"]
        RestTable(table).append(manifest_list=manifests, summary={"operation": "append", **own})
        assert self.commit(table, "Z", own, **read) == TWIN


class TestGrpcAddress:
    def advertised(self, server):
        return ok(server.rest.get("config"))["defaults"]["firn.grpc.address"]

    def test_by_default_it_is_a_port_on_the_same_host(self, server):
        assert self.advertised(server) == f":{server.port}"

    @pytest.mark.parametrize("address", ["firn.example:443", "[::1]:8180"])
    def test_a_flag_gives_another(self, start_server, address):
        assert self.advertised(start_server("--grpc-advertise", address)) == address

    @pytest.mark.parametrize("address", ["firn.example", "firn.example:0"])
    def test_the_flag_needs_a_port(self, tmp_path, address):
        assert "grpc-advertise" in refusal(Server(tmp_path, "--grpc-advertise", address).command())
