"""firn bench: that it counts, checks and cleans up. How fast anything is does not matter here."""

import json
import signal
import subprocess
import time

import pytest

from contract import BIN, pb
from rest import ok, path_of, set_properties
from server import eventually


@pytest.fixture
def own(start_server):
    return start_server()


def start(server, workload, *flags):
    where = ["--url", server.rest.uri] if workload.startswith("rest") else []
    command = [BIN / "firn", "--server", server.address, "--json", "bench", workload, *where]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*command, "--warm-up", "0", *map(str, flags)], text=True, **pipes)


def finish(run, code=0):
    out, errors = run.communicate(timeout=100)
    assert run.returncode == code, errors
    return json.loads(out)


def spaces(server):
    return [each.namespace[0] for each in server.call("ListNamespaces").namespaces]


def table_under_load(server):
    def find():
        for space in spaces(server):
            for name in server.call("ListTables", namespace=[space]).tables:
                if server.call("GetTable", table=name).table.version.version > 3:
                    return name
        return None

    return eventually(find)


@pytest.mark.parametrize(
    ("flags", "kinds"),
    [
        ("hot-append --connections 3 --writers 8 --files 250 --columns 40", "append"),
        ("many-tables --tables 20", "append"),
        ("mixed --writers 5 --overlap 0", "compaction delete merge scan stream"),
        pytest.param("swap --writers 2 --tables 2", "swap", marks=pytest.mark.local_disk),
        ("upserts --writers 4 --files 250 --hot 100", "upsert"),
        ("plan --files 250", "scan"),
        ("stale --behind 30", "commit"),
        ("rest-commit --writers 4 --tables 3", "commit"),
        ("rest-load --snapshots 30 --gzip", "load"),
    ],
)
def test_a_workload_reports_and_leaves_nothing_behind(own, flags, kinds):
    result = finish(start(own, *flags.split(), "--seconds", 1))
    assert set(result["kinds"]) - {"refill"} == set(kinds.split())
    assert result["operations"] == sum(kind["operations"] for kind in result["kinds"].values())
    elapsed = result["load_seconds"] + result["publish_seconds"]
    assert result["per_second"] == pytest.approx(result["operations"] / elapsed, rel=0.01)
    latencies = list(result["latency_ms"].values())
    assert latencies == sorted(latencies)
    assert (result["conflicts"], result["retries"], result["gave_up"]) == ({}, 0, 0)
    assert spaces(own) == []
    eventually(lambda: not any(own.warehouse.iterdir()))


def test_the_count_is_the_tables_and_leaves_the_warm_up_out(own):
    flags = ["--rate", 50, "--seconds", 1, "--warm-up", 0.5, "--keep"]
    result = json.loads(own.cli("--json", "bench", "hot-append", *flags).stdout)
    assert result["operations"] + result["missed"] == 50
    name = pb.TableName(namespace=[result["namespace"]], name="t0")
    commits = own.call("GetTable", table=name).table.version.version - 1
    assert result["operations"] < commits <= 75
    assert f"of {commits} that left {commits} files" in result["check"]


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("mixed --overlap 1 --isolation snapshot", "CONCURRENT_DELETE"),
        pytest.param("swap", "POINTER_MOVED", marks=pytest.mark.local_disk),
    ],
)
def test_conflicts_are_counted_by_code(own, flags, code):
    result = finish(start(own, *flags.split(), "--seconds", 1))
    assert result["conflicts"]
    assert all(name.startswith(code) for name in result["conflicts"])
    assert sum(result["conflicts"].values()) == result["retries"] + result["gave_up"]


def test_at_a_fixed_rate_a_stall_counts_against_all_that_it_delays(own):
    run = start(own, "hot-append", "--writers", 1, "--rate", 100, "--seconds", 4)
    table_under_load(own)
    own.process.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    own.process.send_signal(signal.SIGCONT)
    assert finish(run)["latency_ms"]["p90"] > 500


def test_a_restart_of_the_server_costs_retries_and_no_commit(own):
    run = start(own, "hot-append", "--seconds", 3)
    table_under_load(own)
    own.kill()
    own.start(own.port)
    result = finish(run)
    assert result["retries"] > 0
    assert result["check"].startswith("no commit lost or doubled")


def test_a_commit_that_it_did_not_make_fails_the_check(own):
    run = start(own, "hot-append", "--rate", 100, "--seconds", 60)
    name = table_under_load(own)
    own.call("UpdateTable", table=name, commit_id="x", updates=[{"set_property": {"key": "a"}}])
    run.send_signal(signal.SIGINT)
    error = finish(run, 1)["error"]
    assert error["code"] == "DATA_LOSS"
    assert "commits were acknowledged, but it has had" in error["message"]
    assert spaces(own) == [name.namespace[0]]


def test_a_property_that_is_lost_over_rest_fails_the_check(own):
    run = start(own, "rest-commit", "--writers", 1, "--rate", 20, "--seconds", 60)
    name = table_under_load(own)
    commit = {"requirements": [], "updates": [set_properties(**{"w0.0": "", "w0.1": ""})]}
    ok(own.rest.post(path_of(name.namespace, "tables", name.name), commit))
    assert "of writer 0 is missing" in finish(run, 1)["error"]["message"]


def test_an_interrupted_run_still_reports_and_cleans_up(own):
    run = start(own, "hot-append", "--seconds", 600)
    table_under_load(own)
    run.send_signal(signal.SIGINT)
    assert finish(run)["operations"] > 0
    assert spaces(own) == []


def test_a_person_gets_progress_and_a_table(own):
    result = own.cli("bench", "plan", "--files", 100, "--seconds", 1.5, "--warm-up", 0)
    assert "load       1 s" in result.stderr
    assert "PER SECOND" in result.stdout
    assert "no commit lost or doubled" in result.stdout


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (["hot-append", "--writers", "0"], "--writers: must be a number from 1 to 4096"),
        (["hot-append", "--seconds", "nan"], "--seconds"),
        (["mixed", "--overlap", "2"], "--overlap"),
        (["mixed", "--isolation", "none"], "--isolation"),
        (["plan", "--overlap", "1"], "--overlap"),
        (["rest-load", "--header", "a: b\r\nc: d"], "must be one line"),
        ([], "subcommand"),
    ],
)
def test_a_bad_option_is_named(server, flags, text):
    result = server.cli("bench", *flags)
    assert result.returncode == 2
    assert text in result.stderr


def test_a_url_that_is_no_catalog_is_one_clear_line(server):
    result = server.cli("bench", "rest-load", "--quiet", "--url", f"{server.rest.uri}/nope")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "/nope/v1/config got 404" in result.stderr
