"""A short vocabulary for telling stories about a table."""

import gzip
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fastavro
import grpc
import pytest
from grpc_status import rpc_status

from contract import pb
from s3 import S3Path

SNAPSHOT, SERIALIZABLE = pb.ISOLATION_SNAPSHOT, pb.ISOLATION_SERIALIZABLE
FALSE = pb.Predicate(constant=False)


def schema(*columns):
    """Each column is (name, type) or (name, type, required), and is numbered by its place."""
    fields = [
        {"id": i, "name": name, "type": kind, "required": any(required)}
        for i, (name, kind, *required) in enumerate(columns, 1)
    ]
    return json.dumps({"type": "struct", "fields": fields})


def spec(*fields):
    """Each field is (source id, transform, name)."""
    return json.dumps(
        {"fields": [{"source-id": s, "transform": t, "name": n} for s, t, n in fields]}
    )


COLUMNS = [("id", "long"), ("region", "string")]
USUAL_PROPERTIES = {"firn.expire.enabled": "true"}
BY_REGION = (2, "identity", "region")


def value(v):
    kinds = {bool: "bool", int: "long", float: "double", str: "string", bytes: "bytes"}
    return pb.Value(null_value=0) if v is None else pb.Value(**{f"{kinds[type(v)]}_value": v})


def where(column, op, *values):
    comparison = pb.Comparison(column=column, op=f"OPERATOR_{op}", values=map(value, values))
    return pb.Predicate(comparison=comparison)


def both(*predicates):
    return pb.Predicate(all_of={"operands": predicates})


def full(name):
    """The path of a file that exists only in name, such as `A`. A real path stays as it is."""
    return name if not name or name.startswith("/") or ":/" in name else f"/fake/{name}"


def short(path):
    return path.removeprefix("/fake/")


def data(path, region="eu", low=None, high=None, **fields):
    """A data file that exists only in name. Without `low` it has no stats."""
    fields.setdefault("partition", [value(region)])
    fields.setdefault("record_count", 10 if low is None else high - low + 1)
    if low is not None:
        bounds = {"lower_bound": value(low), "upper_bound": value(high)}
        fields["columns"] = [pb.ColumnStats(field_id=1, null_count=0, **bounds)]
    return pb.ContentFile(path=full(path), size_bytes=100, **fields)


def equality_delete(path, region, key, **fields):
    kind = {"content": pb.FILE_CONTENT_EQUALITY_DELETES, "equality_field_ids": [1]}
    return data(path, region, key, key, **kind, **fields)


def position_delete(path, target, region="eu", **fields):
    kind = {"content": pb.FILE_CONTENT_POSITION_DELETES, "referenced_data_file": full(target)}
    return data(path, region, record_count=1, **kind, **fields)


def vector(path, target, region="eu"):
    blob = {"format": pb.FILE_FORMAT_PUFFIN, "content_offset": 4, "content_size_bytes": 40}
    return position_delete(path, target, region, **blob)


def change(operation, add=(), remove=(), read=(), where=None, **fields):
    return pb.Change(
        operation=f"OPERATION_{operation.upper()}",
        add_files=add,
        remove_files=[pb.FileRef(path=full(f)) if isinstance(f, str) else f for f in remove],
        read_files=map(full, read),
        read_predicate=where,
        **fields,
    )


def append(*files, **fields):
    return change("append", files, **fields)


def local(location):
    """The file at a location, on disk or in S3."""
    if location.startswith(("s3://", "s3a://", "s3n://")):
        return S3Path.of(location)
    return Path(location.removeprefix("file://").removeprefix("file:"))


def avro(location):
    with local(location).open("rb") as file:
        return list(fastavro.reader(file))


def files_of(snapshot):
    """The live data and delete files that a snapshot lists."""
    entries = (e for row in avro(snapshot["manifest-list"]) for e in avro(row["manifest_path"]))
    return sorted(short(e["data_file"]["file_path"]) for e in entries if e["status"] != 2)


def failure(call, code, text=""):
    """Expects `call` to fail like this, and returns the error."""
    with pytest.raises(grpc.RpcError) as raised:
        call()
    assert raised.value.code().name == code, raised.value.details()
    assert text in raised.value.details()
    return raised.value


def conflict_of(error):
    conflict = pb.Conflict()
    assert rpc_status.from_call(error).details[0].Unpack(conflict)
    return conflict


def verdict(call):
    """'OK', a conflict such as 'CONCURRENT_APPEND, replan', or another status code."""
    try:
        call()
    except grpc.RpcError as error:
        return _describe(error)
    return "OK"


def _describe(error):
    status = error.code().name
    if status not in ("ABORTED", "FAILED_PRECONDITION"):
        return status
    conflict = conflict_of(error)
    resolution = pb.Conflict.Resolution.Name(conflict.resolution).split("_")[1].lower()
    assert (resolution == "retry") == (status == "ABORTED")
    return f"{pb.Conflict.Code.Name(conflict.code).removeprefix('CODE_')}, {resolution}"


def at_once(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def fresh_name():
    return f"n{uuid.uuid4().hex[:12]}"


def create_at(server, location):
    """The verdict on a new table there."""
    return verdict(lambda: Table(server).create(location=location))


class Table:
    def __init__(self, server, name=None):
        """Without a `name`, takes one in a new namespace, and creates nothing more."""
        self.server = server
        self.name = name or pb.TableName(namespace=[fresh_name()], name="t")
        if not name:
            server.call("CreateNamespace", namespace=self.name.namespace)

    def __str__(self):
        return ".".join([*self.name.namespace, self.name.name])

    def call(self, method, **fields):
        return self.server.call(method, table=self.name, **fields)

    def create(
        self, columns=COLUMNS, partition=(BY_REGION,), format_version=2, properties=(), location=""
    ):
        self.call(
            "CreateTable",
            schema_json=schema(*columns),
            partition_spec_json=spec(*partition),
            properties={"format-version": str(format_version), **dict(properties)},
            location=str(location),
        )
        return self

    def fill(self):
        """Adds the files A, B and C, as version 2."""
        self.commit(
            append(data("A", "eu", 1, 10), data("B", "eu", 11, 20), data("C", "us", 21, 30))
        )
        return self

    def get(self, **fields):
        return self.call("GetTable", **fields).table

    def version(self):
        return self.get(omit_pointer=True).version

    def commit(self, change, base=None, **fields):
        fields.setdefault("commit_id", fresh_name())
        return self.call("Commit", change=change, base=base, **fields)

    def commit_now(self, change, **fields):
        return self.commit(change, self.version(), **fields)

    def update(self, *updates, **fields):
        fields.setdefault("commit_id", fresh_name())
        fields.setdefault("base", self.version())
        return self.call("UpdateTable", updates=updates, **fields)

    def set_columns(self, *columns):
        return self.update({"set_schema_json": schema(*columns)}, allow_incompatible_changes=True)

    def swap(self, expected, new, **fields):
        fields.setdefault("commit_id", fresh_name())
        locations = {"expected_metadata_location": expected, "new_metadata_location": new}
        return self.call("SwapPointer", **locations, **fields)

    def tasks(self, predicate=None, version=0):
        messages = self.call("PlanScan", predicate=predicate, version=version)
        return [task for message in messages for task in message.tasks]

    def files(self, predicate=None, version=0):
        return sorted(short(task.data_file.path) for task in self.tasks(predicate, version))

    def plan(self):
        """Each data file, with the delete files that apply to it."""
        return {
            short(t.data_file.path): sorted(short(f.path) for f in t.delete_files)
            for t in self.tasks()
        }

    def history(self):
        pages = [self.call("ListHistory")]
        while token := pages[-1].next_page_token:
            pages.append(self.call("ListHistory", page_token=token))
        return [commit for page in pages for commit in page.commits]

    def metadata(self):
        location = self.get().metadata_location
        contents = local(location).read_bytes()
        return json.loads(gzip.decompress(contents) if ".gz." in location else contents)

    def write_metadata(self, metadata):
        """Writes a metadata file as another engine would, and returns its location."""
        location = f"{metadata['location']}/metadata/{fresh_name()}.metadata.json"
        local(location).write_text(json.dumps(metadata))
        return location

    def snapshot(self):
        metadata = self.metadata()
        current = metadata["current-snapshot-id"]
        return next(s for s in metadata["snapshots"] if s["snapshot-id"] == current)

    def manifests(self):
        return avro(self.snapshot()["manifest-list"])

    def referenced_files(self):
        """Every manifest list, manifest and live file of every snapshot."""
        lists = {snapshot["manifest-list"] for snapshot in self.metadata()["snapshots"]}
        manifests = {row["manifest_path"] for each in lists for row in avro(each)}
        entries = (entry for each in manifests for entry in avro(each) if entry["status"] != 2)
        return lists | manifests | {entry["data_file"]["file_path"] for entry in entries}

    def published_files(self):
        return files_of(self.snapshot())
