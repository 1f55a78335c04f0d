"""Tables that bend the spec as other writers do, and that Iceberg's Java library still loads."""

import json

import fastavro
import pytest

from contract import pb
from rest import RestTable, action, ok, refused, struct
from tables import (
    BY_REGION,
    COLUMNS,
    Table,
    append,
    change,
    data,
    failure,
    local,
    position_delete,
    spec,
    where,
)
from writer import Writer


def rewrite(location, codec="deflate", edit_schema=None, edit_row=None):
    """Replaces an Avro file."""
    with local(location).open("rb") as file:
        reader = fastavro.reader(file)
        rows, layout = list(reader), json.loads(reader.metadata["avro.schema"])
        header = {key: each for key, each in reader.metadata.items() if "avro." not in key}
    for row in rows if edit_row else ():
        edit_row(row)
    with local(location).open("wb") as file:
        fastavro.writer(file, (edit_schema or dict)(layout), rows, codec, metadata=header)


def rewrite_snapshot(table, edit_list_row=None, **how):
    def finish(row):
        rewrite(row["manifest_path"], **how)
        row["manifest_length"] = local(row["manifest_path"]).stat().st_size
        if edit_list_row:
            edit_list_row(row)

    rewrite(table.snapshot()["manifest-list"], **how, edit_row=finish)


def without_ids(layout):
    if isinstance(layout, dict):
        return {key: without_ids(each) for key, each in layout.items() if not key.endswith("-id")}
    return [without_ids(each) for each in layout] if isinstance(layout, list) else layout


def move_in(table, edit=None):
    """Registers the table anew, so that the server knows only what its files say."""
    metadata = table.metadata()
    if edit:
        edit(metadata)
    location = table.write_metadata(metadata)
    ok(table.server.rest.post(f"{RestTable(table).path}/unregister"))
    table.call("RegisterTable", metadata_location=location)


def problems(table, **options):
    return [problem.description for problem in table.call("CheckTable", **options).problems]


def ids(java, table):
    return sorted(row["id"] for row in java.ask("read", table))


@pytest.fixture
def writer(server):
    """Of a table with ids 1 and 3 in eu, from which 2 has been deleted, and 4 in us."""
    writer = Writer(Table(server).create())
    writer.append("eu", [1, 2, 3])
    writer.append("us", [4])
    writer.delete_by_position("eu", {2})
    return writer


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "bzip2", "xz"])
@pytest.mark.parametrize("edit_schema", [None, without_ids])
def test_avro_of_any_codec_with_or_without_field_ids(writer, codec, edit_schema):
    table, tasks = writer.table, writer.table.tasks()
    rewrite_snapshot(table, codec=codec, edit_schema=edit_schema)
    move_in(table)
    assert table.tasks() == tasks
    writer.plan_compaction("eu")()
    assert problems(table) == []


@pytest.mark.parametrize("codec", ["bzip2", "xz"])
def test_a_damaged_block_is_named(writer, codec):
    table = writer.table
    rewrite_snapshot(table, codec=codec)
    file = local(table.snapshot()["manifest-list"])
    contents = file.read_bytes()
    file.write_bytes(contents[:-60] + bytes(30) + contents[-30:])
    assert f"damaged {codec} data" in problems(table)[0]


def test_a_manifest_list_that_counts_too_many_files(writer):
    table, tasks = writer.table, writer.table.tasks()
    rewrite_snapshot(table, lambda row: row.update(added_files_count=7))
    move_in(table)
    assert table.tasks() == tasks


@pytest.mark.parametrize("content", [0, 1], ids=["data", "deletes"])
@pytest.mark.parametrize("mend", ["republish", "compact"])
def test_a_manifest_with_the_new_specs_id_and_the_old_tuple(writer, java, content, mend):
    def mislabel(row):
        if row["content"] == content:
            row.update(partition_spec_id=1, partitions=None)

    table, tasks = writer.table, writer.table.tasks()
    table.update({"set_partition_spec_json": spec((2, "truncate[1]", "letter"))})
    rewrite_snapshot(table, mislabel)
    move_in(table)

    assert table.tasks() == tasks
    assert len(table.files(where("region", "EQ", "eu"))) == 1
    assert "wrong partition spec" in problems(table)[0]
    if mend == "republish":
        assert problems(table, republish=True) == []
        assert ids(java, table) == [1, 3, 4]
    else:
        (task,) = table.tasks(where("region", "EQ", "eu"))
        old = [file.path for file in (task.data_file, *task.delete_files)]
        table.commit_now(change("delete", remove=old))
        assert not [problem for problem in problems(table) if any(path in problem for path in old)]
        assert table.published_files() == table.files()
        assert problems(table, republish=True) == []
        assert ids(java, table) == [4]


def test_a_delete_that_names_its_file_as_duckdb_does_in_another_partition(writer, java):
    def misplace(entry):
        file = entry["data_file"]
        bounds = [{"key": 2147483646, "value": file.pop("referenced_data_file").encode()}]
        file.update(partition={"region": None}, lower_bounds=bounds, upper_bounds=bounds)

    table, tasks = writer.table, writer.table.tasks()
    (deletes,) = (row["manifest_path"] for row in table.manifests() if row["content"] == 1)
    rewrite(deletes, edit_row=misplace)
    move_in(table)
    assert table.tasks() == tasks
    assert "differs between the index and its manifest" in problems(table)[0]
    assert problems(table, republish=True) == []
    assert ids(java, table) == [1, 3, 4]


@pytest.mark.parametrize("flaw", ["spec", "partition"])
def test_an_engines_misplaced_delete_is_refused_with_the_reason(server, flaw):
    table = Table(server).create()
    folder = table.get().location
    table.commit(append(data(f"{folder}/a")))
    table.update({"set_partition_spec_json": spec((2, "truncate[1]", "letter"))})
    good = table.snapshot()["snapshot-id"]
    table.commit_now(change("delete", [position_delete(f"{folder}/d", f"{folder}/a", spec_id=0)]))
    model, (deletes, _) = table.snapshot(), table.manifests()
    table.update({"rollback_to_snapshot_id": good})
    assert table.plan() == {f"{folder}/a": []}

    # The snapshot that was rolled back stands in for one that an engine has written.
    door = RestTable(table)
    commit = door.plan_append(manifest_list=model["manifest-list"], summary={"operation": "delete"})

    def adopt(row):
        if row["content"] == 1:
            row["added_snapshot_id"] = commit["updates"][0]["snapshot"]["snapshot-id"]
            row["partition_spec_id"] = int(flaw == "spec")
            row["manifest_length"] = local(row["manifest_path"]).stat().st_size

    def inherit(entry):
        entry["snapshot_id"] = None
        if flaw == "partition":
            entry["data_file"]["partition"]["region"] = "us"

    rewrite(deletes["manifest_path"], edit_row=inherit)
    rewrite(model["manifest-list"], edit_row=adopt)
    before = door.load()
    refused(door.send(commit), 400, text="another partition spec or partition")
    assert door.load() == before


def add_columns(*fields):
    def edit(metadata):
        metadata["schemas"][0]["fields"] += fields

    return edit


TIER = {"id": 3, "name": "tier", "type": "string", "required": False}


@pytest.mark.parametrize(
    ("odd", "seen"),
    [
        ({"initial-default": "free", "write-default": "paid"}, "free"),
        ({"type": "timestamp_ns"}, None),
        ({"name": ""}, None),
    ],
    ids=str,
)
def test_a_column_that_format_2_would_refuse_loads_and_stays(writer, java, odd, seen):
    table, column = writer.table, TIER | odd
    move_in(table, add_columns(column))  # This leaves last-column-id too low, too.
    writer.append("eu", [5])
    assert {row[column["name"]] for row in java.ask("read", table)} == {seen}
    assert ids(java, table) == [1, 3, 4, 5]

    door = RestTable(table)
    assert door.metadata()["last-column-id"] == 3
    wider = struct()
    wider["fields"] += [column, TIER | {"id": 4, "name": "note"}]
    table.update({"set_schema_json": json.dumps(wider)})
    wider["fields"].append(TIER | {"id": 5, "name": "new"} | odd)
    before = door.load()
    refused(door.commit(action("add-schema", schema=wider)), 400)
    assert door.load() == before


def test_a_new_table_of_format_2_may_have_no_default(unmade):
    fields = [TIER | {"initial-default": "free"}]
    refused(unmade.create(schema=struct() | {"fields": fields}), 400, text="not supported until v3")


def test_a_column_with_the_name_of_a_partition_field_whose_source_is_gone(server, java):
    table = Table(server).create()
    table.update({"set_partition_spec_json": spec()})
    table.set_columns(COLUMNS[0])
    again = struct(COLUMNS[0])
    again["fields"].append(TIER | {"name": BY_REGION[2]})
    reuse = lambda: table.update({"set_schema_json": json.dumps(again)})  # noqa: E731
    failure(reuse, "INVALID_ARGUMENT", "the name of a field of partition spec 0")

    move_in(table, lambda metadata: metadata["schemas"][1].update(again))
    path = f"{table.get().location}/a"
    table.commit(append(data(path, partition=[], spec_id=1)))
    assert java.plan(table) == {path: []}


@pytest.mark.parametrize("format_version", [1, 2])
def test_a_client_may_assert_the_minus_one_that_it_was_served(unmade, format_version):
    served = ok(unmade.create(properties={"format-version": str(format_version)}))["metadata"]
    first, rival = unmade.plan_append(), unmade.plan_append()
    for commit in (first, rival):
        commit["requirements"][1]["snapshot-id"] = served["current-snapshot-id"]
        commit["updates"][0]["snapshot"]["parent-snapshot-id"] = served["current-snapshot-id"]
    assert served["current-snapshot-id"] == -1

    (snapshot,) = ok(unmade.send(first))["metadata"]["snapshots"]
    assert "parent-snapshot-id" not in snapshot
    assert unmade.grpc.history()[0].operation == pb.OPERATION_APPEND
    refused(unmade.send(rival), 409, text="branch main was created concurrently")


def test_an_empty_table_whose_main_is_at_minus_one(server):
    table = Table(server).create()
    move_in(table, lambda m: m["refs"].update(main={"type": "branch", "snapshot-id": -1}))
    Writer(table).append("eu", [1])
    assert table.snapshot()["summary"]["total-records"] == "1"


@pytest.mark.parametrize("kept", [[], ["operation"], ["operation", "total-data-files"]], ids=str)
def test_totals_come_from_the_index_if_the_parent_has_none(writer, kept):
    def strip(metadata):
        for snapshot in metadata["snapshots"]:
            snapshot["summary"] = {key: snapshot["summary"][key] for key in kept}

    table = writer.table
    move_in(table, strip)
    writer.append("us", [5, 6])
    files = [file for task in table.tasks() for file in (task.data_file, *task.delete_files)]
    totals = {k: int(v) for k, v in table.snapshot()["summary"].items() if k.startswith("total-")}
    assert totals == {
        "total-records": 6,
        "total-data-files": 3,
        "total-delete-files": 1,
        "total-position-deletes": 1,
        "total-equality-deletes": 0,
        "total-files-size": sum(file.size_bytes for file in files),
    }
