"""Runs each fuzzer, from inputs that a real server has written or would take."""

import io
import json
import os
import subprocess

import fastavro
import pytest
from pyroaring import BitMap64

from contract import BIN, pb
from rest import RestTable, action, ok, require, set_properties, set_ref, struct, view_version
from tables import Table, both, change, equality_delete, local, vector, where

SECONDS = int(os.environ.get("FIRN_FUZZ_SECONDS", "600"))
VIEW = {"name": "v", "schema": struct(), "view-version": view_version()}
FILTER = {
    "type": "and",
    "left": {"type": "in", "term": "id", "values": [1, 2]},
    "right": {
        "type": "not",
        "child": {"type": "lt", "term": "ts", "value": "2024-05-31T09:30:00Z"},
    },
}


def written(server, pattern):
    for version, delete in ((1, None), (2, equality_delete("E", "eu", 5)), (3, vector("V", "A"))):
        table = Table(server).create(format_version=version).fill()
        table.commit_now(change("delete", [delete] if delete else [], ["B"]))
        table.update({"set_tag": {"name": "tag"}}, {"set_sort_order_json": '{"fields": []}'})
        yield from (f.read_bytes() for f in local(table.get().location).rglob(pattern))


def avro(server):
    for contents in written(server, "*.avro"):
        reader, plain = fastavro.reader(io.BytesIO(contents)), io.BytesIO()
        header = {"partition-spec-id": "0"}
        fastavro.writer(plain, reader.writer_schema, reader, metadata=header)
        yield from (contents, plain.getvalue())


def metadata(server):
    yield from written(server, "*.json")
    view = ok(server.rest.post(f"{RestTable(Table(server)).parent}/views", VIEW))
    yield local(view["metadata-location"]).read_bytes()


def predicates(_):
    yield json.dumps(FILTER).encode()
    month = {"type": "transform", "transform": "month", "term": "ts"}
    yield json.dumps({"type": "eq", "term": month, "value": 3}).encode()
    yield both(where("id", "IN", 1, 2), where("region", "STARTS_WITH", "e")).SerializeToString()
    yield b"total between 1.5 and 9 or not (region like 'a%' and s.day >= '2024-05-31')"
    yield b"seen < '2024-05-31T09:30:00.5' and blob in ('00ff') and score is not null"


def vectors(_):
    for positions in ([], [1, 70_000], range(0, 10_000, 2), range(300_000)):
        bitmap = BitMap64(positions)
        bitmap.run_optimize()
        yield bitmap.serialize()
    output = {"run_inputs": [0, 1], "run_positions": [3, 0], "run_lengths": [2, 5]}
    yield pb.RowMap(inputs=["a", "b"], outputs=[output]).SerializeToString()


def routes(server):
    name, other = ({"namespace": ["test"], "name": n} for n in "tu")
    snapshot = {"snapshot-id": 5, "sequence-number": 9, "timestamp-ms": 1, "manifest-list": "/m"}
    field = {"source-id": 1, "name": "b", "transform": "bucket[4]"}
    order = {
        "source-id": 1,
        "transform": "identity",
        "direction": "asc",
        "null-order": "nulls-last",
    }
    updates = [
        [set_properties(a="b"), action("upgrade-format-version", format_version=3)],
        [action("add-schema", schema=struct()), action("set-current-schema", schema_id=-1)],
        [action("add-spec", spec={"fields": [field]}), action("set-default-spec", spec_id=-1)],
        [action("add-sort-order", sort_order={"order-id": 1, "fields": [order]})],
        [
            action("add-snapshot", snapshot=snapshot | {"summary": {"operation": "append"}}),
            set_ref("b", 5),
        ],
        [action("remove-snapshots", snapshot_ids=[5]), action("remove-snapshot-ref", ref_name="b")],
        [action("add-view-version", view_version=view_version("select 2", schema_id=0))],
    ]
    commits = [
        {"requirements": [require("default-spec-id", default_spec_id=0)], "updates": u}
        for u in updates
    ]
    bodies = {
        "namespaces": [{"namespace": ["a", "b"], "properties": {"k": "v"}}],
        "properties": [{"updates": {"k": "v"}, "removals": ["x"]}],
        "tables": [{"name": "u", "schema": struct(), "partition-spec": {"fields": [field]}}],
        "views": [VIEW],
        "t": commits,
        "v": [{"updates": updates[-1]}],
        "plan": [{"filter": FILTER["left"], "stats-fields": ["id"]}, {"snapshot-id": 5}],
        "rename": [{"source": name, "destination": other}],
        "commit": [{"table-changes": [{"identifier": name, **commits[0]}]}],
    }
    fallback = [{"name": "u", "metadata-location": "/m", "plan-task": "e30", "report-type": "x"}]
    parts = {"namespace": "test", "table": "t", "view": "v", "plan-id": "1"}
    for endpoint in ok(server.rest.get("config"))["endpoints"]:
        line = endpoint.replace("{prefix}/", "").format_map(parts)
        if not line.startswith("POST"):
            yield f"{line}?pageToken=&pageSize=1&snapshots=refs\naccept-encoding: gzip;q=1".encode()
            continue
        for body in bodies.get(line.rpartition("/")[2], fallback):
            yield f"{line}\nx-firn-writer: w\n\n{json.dumps(body)}".encode()


@pytest.mark.timeout(SECONDS + 300)
@pytest.mark.parametrize("seeds", [avro, metadata, predicates, routes, vectors])
def test_fuzzer(server, tmp_path, seeds):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for i, seed in enumerate(seeds(server)):
        (corpus / f"seed-{i}").write_bytes(seed)
    limits = [f"-max_total_time={SECONDS}", "-timeout=20", "-max_len=16384"]
    command = [BIN / f"fuzz-{seeds.__name__}", corpus, *limits, f"-artifact_prefix={BIN}/"]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    print(result.stderr[-6000:])
    assert result.returncode == 0
