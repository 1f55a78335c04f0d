"""The `firn` command, as a person or a script would use it."""

import json

import pytest

from tables import Table, append, change, data, fresh_name, short

APPEND = {
    "operation": "append",
    "add_files": [
        {
            "path": "/fake/N",
            "record_count": 10,
            "size_bytes": 2048,
            "partition": {"region": "eu"},
            "columns": {"id": {"lower_bound": 31, "upper_bound": 40}},
        }
    ],
}


def ok(server, *arguments, stdin=None):
    result = server.cli(*arguments, stdin=stdin)
    assert result.returncode == 0, result.stderr
    return result.stdout


def parsed(server, *arguments):
    return json.loads(ok(server, *arguments, "--json"))


def test_the_demo_plays_every_scene_and_cleans_up(start_server):
    server = start_server()
    scenes = [json.loads(line) for line in ok(server, "--json", "demo").splitlines()]
    assert [scene["as_expected"] for scene in scenes] == [True] * 13
    story = ok(server, "demo")
    for code in ("APPEND", "DELETE_DELETE", "TRANSACTION", "METADATA_CHANGED"):
        assert code in story
    assert (ok(server, "namespace", "list"), list(server.warehouse.iterdir())) == ("", [])


@pytest.mark.local_disk
def test_the_demo_stages_a_pointer_race_where_it_can_write_files(server):
    assert "POINTER_MOVED" in ok(server, "demo")


def test_namespaces_and_tables_from_creation_to_drop(server):
    top = fresh_name()
    space = f"{top}.`a.b`"
    ok(server, "namespace", "create", space, "--set", "owner=a=b")
    ok(server, "namespace", "update", space, "--set", "x=1")
    assert parsed(server, "namespace", "show", space) == {"properties": {"owner": "a=b", "x": "1"}}
    assert ok(server, "namespace", "list", top) == f"{space}\n"

    columns = (
        "id bigint not null, at timestamptz, tags map<string, list<int>>, who struct<name string>"
    )
    layout = ["--partition-by", "day(at), bucket(4, id)", "--sort-by", "id desc"]
    ok(server, "table", "create", f"{space}.t", "--schema", columns, *layout)
    edits = [
        "--add-column",
        "who.age decimal(3,0)",
        "--rename-column",
        "at=ts",
        "--drop-column",
        "tags",
    ]
    ok(server, "table", "alter", f"{space}.t", *edits, "--change-column", "id long", "--set", "k=v")
    ok(server, "table", "rename", f"{space}.t", f"{top}.u")

    assert ok(server, "table", "show", f"{top}.u").splitlines()[6:] == [
        "Partitioned by  day(ts) as at_day, bucket(4, id) as id_bucket",
        "Sorted by       id desc",
        "",
        "ID  COLUMN  TYPE",
        " 1  id      long",
        " 2  ts      timestamptz",
        " 4  who     struct<name string, age decimal(3, 0)>",
        "",
        "PROPERTY             VALUE",
        "firn.expire.enabled  true",
        "k                    v",
    ]
    pointer = parsed(server, "table", "drop", f"{top}.u")["metadata_location"]
    ok(server, "table", "register", f"{top}.v", pointer)
    assert ok(server, "table", "list", top) == f"{top}.v\n"
    ok(server, "namespace", "drop", space)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_work_as_editors_save_them(server, tmp_path, encoding):
    def save(name, text):
        (tmp_path / name).write_text(f"\n{text}\n\n", encoding=encoding, newline="\r\n")
        return tmp_path / name

    table = Table(server)
    columns = save("columns.txt", "id long,  -- the key\nregion string,")
    ok(server, "table", "create", table, "--schema", columns, "--partition-by", "region")
    ok(server, "commit", table, save("commit.json", json.dumps(APPEND, indent=2)))
    assert table.files() == ["N"]


@pytest.mark.parametrize(
    ("where", "paths"),
    [
        ("region = 'eu' and id < 10", "A"),
        ("id in (5, 25) OR NOT (region <> 'us')", "AC"),
        ("id between 10 and 11", "AB"),
        ("id not between 1 and 20", "C"),
        ("region like 'u%'", "C"),
        ("region is null or region = 'it''s'", ""),
        ("truncate(10, id) >= 30", "C"),
    ],
)
def test_files_where(table, where, paths):
    tasks = parsed(table.server, "files", table, "--where", where)["tasks"]
    assert "".join(short(task["data_file"]["path"]) for task in tasks) == paths


def test_files_history_watch_and_stream_for_people(table):
    server = table.server
    described = APPEND | {"stream": {"app_id": "s", "batch": 3}, "writer": "evil\x1b[2J"}
    assert (
        ok(server, "commit", table, "-", stdin=json.dumps(described)) == "Committed as version 3\n"
    )
    assert ok(server, "files", table, "--where", "id > 20").splitlines() == [
        "PATH     PARTITION  ROWS     SIZE",
        "/fake/N  region=eu    10  2.0 KiB",
        "/fake/C  region=us    10    100 B",
        "2 files, 20 rows, 2.1 KiB at version 3",
    ]
    assert ok(server, "files", table, "--at", 1) == "0 files, 0 rows, 0 B at version 1\n"
    _, line = ok(server, "history", table, "--limit", 1).splitlines()
    assert line.split()[3:6] == ["append", "+1", "evil\\x1b[2J"]
    watched = ok(server, "watch", table, "--after", 1, "--limit", 2, "--json").splitlines()
    assert [json.loads(line)["version"] for line in watched] == ["2", "3"]
    assert "batch 3" in ok(server, "stream", table, "s")


def test_wide_characters_stay_aligned_and_whole_numbers_may_have_a_point(table):
    ok(table.server, "commit", table, with_file(path="/fake/東京", record_count=10.0))
    lines = ok(table.server, "files", table, "--where", "id > 20").splitlines()
    assert lines[1:3] == [
        "/fake/東京  region=eu    10  2.0 KiB",
        "/fake/C     region=us    10    100 B",
    ]


def test_each_outcome_has_its_exit_code(table):
    def run(*arguments):
        result = table.server.cli(*arguments, "--json")
        answer = json.loads(result.stdout)
        return result.returncode, answer.get("outcome"), answer.get("conflict", {}).get("code")

    swap = [
        "--expected",
        table.get().metadata_location,
        "--new",
        table.write_metadata(table.metadata()),
    ]
    delete = {"operation": "delete", "remove_files": ["/fake/A"], "base_version": 2}
    for _ in range(2):
        assert run("commit", table, json.dumps(APPEND), "--commit-id", "c") == (
            0,
            "committed",
            None,
        )
    assert run("commit", "no.table", json.dumps(APPEND)) == (1, None, None)
    assert run("commit", table, '{"operation": "append"}') == (2, "stop", None)
    assert run("swap", table, *swap) == (3, "retry", "CODE_POINTER_MOVED")
    assert run("commit", table, json.dumps(delete)) == (4, "replan", "CODE_CONCURRENT_APPEND")
    assert run("commit", table, json.dumps(APPEND)) == (5, "stop", "CODE_DUPLICATE_FILE")


def test_an_unknown_outcome_has_its_exit_code_too(start_server):
    server = start_server()
    server.kill()
    result = server.cli("swap", "a.b", "--expected", "x", "--new", "y", "--commit-id", "mine")
    assert result.returncode == 6
    assert f"no server answers at {server.address}" in result.stderr
    assert "--commit-id mine" in result.stderr


def test_a_bucket_count_can_change_and_change_back(table):
    names = []
    for count in (16, 32, 16):
        ok(table.server, "table", "alter", table, "--partition-by", f"bucket({count}, id)")
        names += [field["name"] for field in json.loads(table.get().partition_spec_json)["fields"]]
    assert names == ["id_bucket", "id_bucket_32", "id_bucket"]


def test_a_rollback(table):
    first = table.snapshot()["snapshot-id"]
    table.commit(append(data("N")))
    table.commit_now(change("delete", remove=["A"]))
    ok(table.server, "table", "alter", table, "--tag", "bad", "--rollback-to", first)
    assert table.files() == ["A", "B", "C"]


def with_file(**fields):
    return json.dumps(APPEND | {"add_files": [APPEND["add_files"][0] | fields]})


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["files", "--where", "regoin = 'eu'"], "the columns are id, region"),
        (["files", "--where", "id = 'x'"], "not a value of type long"),
        (["files", "--where", "region = ‘eu’"], "curly quote"),  # noqa: RUF001
        (["files", "--where", "region = id"], "single quotes"),
        (
            ["commit", '{"operation": "delete", "remove_files": ["/fake/A"]}'],
            "'base_version' or --base",
        ),
        (["files", "--where", "id < 5 and"], "found nothing"),
        (["files", "--where", "(" * 5000], "nested"),
        (["commit", "missing.json"], "No such file"),
        (["commit", "{"], "not JSON"),
        (["commit", '{"operation": "append", "operation": "delete"}'], "given twice"),
        (["commit", with_file(rows=1)], "add_files[0]: unknown key 'rows'"),
        (["commit", with_file(partition={})], "add_files[0].partition: 'region' is required"),
        (["commit", with_file(record_count=1.5)], "add_files[0].record_count"),
        (["history", "--limit", "many"], "--limit"),
    ],
)
def test_a_mistake_is_named(table, arguments, text):
    result = table.server.cli(arguments[0], table, *arguments[1:])
    assert (result.returncode, result.stdout) == (2, "")
    assert text in result.stderr


@pytest.mark.parametrize(
    "command", ["", "commit", "swap", "files", "table create", "namespace drop"]
)
def test_help_has_an_example(server, command):
    assert f"  firn {command}" in ok(server, *command.split(), "--help").split("Example")[1]
