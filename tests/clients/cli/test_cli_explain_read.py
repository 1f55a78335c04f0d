"""`firn explain TABLE --since-snapshot` and `--since-time`."""

import json
from datetime import UTC

import pytest

from tables import COLUMNS, append, change, data


def explain(table, *flags):
    result = table.server.cli("explain", table, *flags)
    assert result.returncode == 0, result.stderr
    return result.stdout


def versions(table, *flags):
    answer = json.loads(explain(table, "--json", *flags))
    return [int(commit["info"]["version"]) for commit in answer["commits"]]


@pytest.fixture
def since(table):
    """The flags for version 2, after which a stream, a cleaner and an admin have committed."""
    flags = ["--since-snapshot", table.snapshot()["snapshot-id"]]
    table.commit(append(data("N", "us")), writer="stream")
    table.commit_now(change("overwrite", [data("A2")], ["A"]), writer="cleaner")
    table.set_columns(*COLUMNS, ("note", "string"))
    return flags


def test_it_shows_who_touched_the_rows_that_a_job_read(table, since):
    shown = explain(table, *since, "--where", "region = 'eu'")
    assert "Read        version 2" in shown
    assert "1 commit may have touched those rows, and 2 did not" in shown
    assert "added column 'note'" in shown
    assert "cleaner: overwrite" in shown
    assert "+ /fake/A2 (data, region=eu)" in shown
    assert "- /fake/A (data, region=eu)" in shown
    assert "stream" not in shown


def test_a_time_will_do_for_the_snapshot(table, since):
    at = table.history()[2].time.ToDatetime(UTC)
    assert versions(table, "--since-time", at.isoformat()) == [4]
    assert versions(table, "--since-time", "2999-01-01") == []


def test_a_limit_keeps_the_oldest(table, since):
    assert versions(table, *since, "--limit", 1) == [3]
    assert versions(table, *since, "--limit", 0) == [3, 4]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--where", "id = 1"], "--since-snapshot or --since-time"),
        (["--since-snapshot", "1", "--since-time", "2999-01-01"], "excludes"),
        (["--since-snapshot", "12345"], "snapshot 12345"),
        (["--since-time", "yesterday"], "is not a time"),
        (["--since-time", "2999-01-01", "--where", "absent = 1"], "--where"),
    ],
)
def test_a_bad_question_is_told_what_is_wrong(table, flags, reason):
    result = table.server.cli("explain", table, *flags)
    assert result.returncode != 0
    assert reason in result.stderr
