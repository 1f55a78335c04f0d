"""PyIceberg jobs that load one table and then commit in turn. Where a test runs with and without
rebasing, the run without shows what PyIceberg does on any other catalog."""

from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg.exceptions import CommitFailedException, ValidationException
from pyiceberg.expressions import EqualTo

from lake import engine, ids, rows
from tables import BY_REGION, Table, at_once

pytestmark = pytest.mark.filterwarnings("ignore:Delete operation did not match")

ARROW = pa.schema([("id", pa.int64()), ("region", pa.string())])
LAYOUTS = pytest.mark.parametrize("partition", [(), (BY_REGION,)], ids=["flat", "by region"])


def frame(region, *keys):
    return pa.Table.from_pylist(rows(region, keys), ARROW)


def create(server, properties=(), **fields):
    properties = {"commit.retry.min-wait-ms": "1", **dict(properties)}
    return Table(server).create(properties=properties, **fields)


def filled(table):
    engine(table).append(frame("eu", 1, 2))
    return table


def jobs(table, count=2):
    return [engine(table) for _ in range(count)]


def refusals(table):
    return len(table.call("ListConflicts").conflicts)


@pytest.fixture(params=["true", "false"], ids=["default", "no rebase"])
def either(request):
    return {"firn.commit.rebase": request.param}


@LAYOUTS
@pytest.mark.parametrize("format_version", [1, 2])
def test_appenders_on_a_default_table_are_never_refused(server, format_version, partition):
    table = filled(Table(server).create(partition=partition, format_version=format_version))
    writers = jobs(table, 8)
    at_once(8, lambda i: [writers[i].append(frame("eu", 10 + 3 * i + n)) for n in range(3)])
    assert ids(engine(table)) == [1, 2, *range(10, 34)]
    assert refusals(table) == 0
    assert sum(commit.rebased for commit in table.history()) >= 7


@LAYOUTS
def test_the_first_appenders_to_a_new_table_retry_once(server, partition):
    table = create(server, partition=partition)
    for key, job in enumerate(jobs(table, 8)):
        job.append(frame("eu", key))
    assert (ids(engine(table)), refusals(table)) == ([*range(8)], 7)


def test_appenders_whose_new_ranges_overlap_in_part_are_not_refused(server):
    table = filled(create(server))
    for start, job in enumerate(jobs(table, 4), 10):
        job.append(frame("eu", start, start + 10))
    assert refusals(table) == 0


@pytest.mark.parametrize("field", [BY_REGION, (1, "truncate[10]", "tens")], ids=lambda f: f[1])
def test_the_first_appenders_to_a_partition_retry_only_if_they_meet_there(server, field):
    table = filled(create(server, partition=[field]))
    first, elsewhere, second = jobs(table, 3)
    first.append(frame("us", 10))
    elsewhere.append(frame(None, 20))
    assert refusals(table) == 0
    second.append(frame("us", 11))
    assert (ids(second), refusals(table)) == ([1, 2, 10, 11, 20], 1)


def test_a_table_without_retries_hands_the_race_to_the_job(server):
    first, second = jobs(filled(create(server, {"commit.retry.num-retries": "0"})))
    first.append(frame("eu", 3))
    with pytest.raises(CommitFailedException):
        second.append(frame("eu", 4))


@LAYOUTS
def test_an_append_follows_an_overwrite_and_revives_nothing(server, either, partition):
    first, second = jobs(filled(create(server, either, partition=partition)))
    first.overwrite(frame("eu", 3))
    second.append(frame("eu", 4))
    assert ids(second.refresh()) == [3, 4]


OVERWRITES = {
    "all": lambda job, key: job.overwrite(frame("eu", key)),
    "filter": lambda job, key: job.overwrite(frame("eu", key), "region = 'eu'"),
    "dynamic": lambda job, key: job.dynamic_partition_overwrite(frame("eu", key)),
}


def race(table, how):
    """The ids in the table once the second of two overwrites has failed."""
    first, second = jobs(table)
    OVERWRITES[how](first, 10)
    with pytest.raises(ValidationException):
        OVERWRITES[how](second, 20)
    return ids(engine(table))


@pytest.mark.parametrize("how", OVERWRITES)
def test_two_overwrites_of_the_same_rows_leave_one(server, either, how):
    assert race(filled(create(server, either)), how) == [10]


@pytest.mark.parametrize("how", ["filter", "dynamic"])
def test_two_overwrites_of_an_empty_partition_leave_one(server, either, how):
    table = create(server, either)
    engine(table).append(frame("us", 1))
    assert race(table, how) == [1, 10]


@pytest.mark.parametrize(
    ("partition", "how"), [((), "all"), ((BY_REGION,), "all"), ((BY_REGION,), "dynamic")]
)
@pytest.mark.parametrize("emptied", [False, True], ids=["new", "emptied"])
def test_two_overwrites_of_an_empty_table_leave_one(server, either, emptied, partition, how):
    table = create(server, either, partition=partition)
    if emptied:
        engine(filled(table)).delete()
    assert race(table, how) == [10]


def test_two_overwrites_of_a_value_that_no_row_had_leave_one(server, either):
    table = create(server, either, partition=())
    engine(table).append(frame("us", 1))
    assert race(table, "filter") == [1, 10]


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("date", date(2026, 5, 1), date(2026, 5, 2)),
        ("decimal(9, 2)", Decimal("-1.50"), Decimal("2.50")),
        ("string", "first", "second"),
        ("string", "2026-05-01T00:00:00Z", "2026-05-02T00:00:00Z"),
    ],
    ids=["date", "decimal", "short text", "text longer than its bounds"],
)
def test_two_runs_of_one_load_leave_its_rows_once(server, kind, old, new):
    table = create(server, columns=[("id", "long"), ("run", kind)], partition=())
    columns = engine(table).schema().as_arrow()
    engine(table).append(pa.table([[1, 9], [old, old]], schema=columns))
    load, (first, second) = pa.table([[2, 3], [new, new]], schema=columns), jobs(table)
    first.overwrite(load, EqualTo("run", new))
    with pytest.raises(ValidationException):
        second.overwrite(load, EqualTo("run", new))
    assert ids(first.refresh()) == [1, 2, 3, 9]


@LAYOUTS
def test_two_runs_of_one_load_of_a_range_leave_its_rows_once(server, either, partition):
    first, second = jobs(filled(create(server, either, partition=partition)))
    first.overwrite(frame("eu", 10, 15), "id >= 10")
    with pytest.raises(ValidationException):
        second.overwrite(frame("eu", 10, 15), "id >= 10")
    assert ids(first.refresh()) == [1, 2, 10, 15]


def test_two_overwrites_of_a_new_range_with_unlike_rows_pass_for_appends(server, either):
    """Their requests are those of two appenders with rising ids, which must be rebased."""
    first, second = jobs(filled(create(server, either)))
    first.overwrite(frame("eu", 10, 11), "id >= 10")
    if either["firn.commit.rebase"] == "true":
        second.overwrite(frame("eu", 20, 21), "id >= 10")
        assert ids(second) == [1, 2, 10, 11, 20, 21]
    else:
        with pytest.raises(ValidationException):
            second.overwrite(frame("eu", 20, 21), "id >= 10")


def test_appenders_that_share_a_new_value_all_get_through(server):
    table = filled(create(server, partition=()))
    for key, job in enumerate(jobs(table, 4), 10):
        job.append(frame("us", key))
    assert ids(engine(table)) == [1, 2, 10, 11, 12, 13]


def test_two_upserts_of_a_known_key_leave_one_row(server, either):
    first, second = jobs(filled(create(server, either)))
    first.upsert(frame("us", 1), join_cols=["id"])
    with pytest.raises(ValidationException):
        second.upsert(frame("asia", 1), join_cols=["id"])
    assert (ids(first.refresh()), ids(first, "region = 'us'")) == ([1, 2], [1])


def test_two_upserts_of_a_new_key_both_insert_it_on_any_catalog(server, either):
    first, second = jobs(filled(create(server, either)))
    for job in (first, second):
        job.upsert(frame("eu", 3), join_cols=["id"])
    assert ids(second) == [1, 2, 3, 3]


@pytest.mark.parametrize("format_version", [1, 2])
class TestBranches:
    @pytest.fixture
    def table(self, server, format_version):
        table = filled(create(server, format_version=format_version))
        job = engine(table)
        job.manage_snapshots().create_branch(job.current_snapshot().snapshot_id, "audit").commit()
        return table

    def on(self, table, branch):
        job = engine(table)
        return ids(job, snapshot_id=job.refs()[branch].snapshot_id)

    def test_appenders_to_two_branches_are_never_refused(self, table):
        writers, branches = jobs(table, 6), ["main", "audit"] * 3
        at_once(6, lambda i: writers[i].append(frame("eu", 10 + i), branch=branches[i]))
        assert self.on(table, "main") == [1, 2, 10, 12, 14]
        assert self.on(table, "audit") == [1, 2, 11, 13, 15]
        assert refusals(table) == 0
        assert [commit.branch for commit in table.history()].count("audit") == 3

    def test_two_overwrites_of_an_empty_partition_leave_one(self, table):
        first, second = jobs(table)
        first.dynamic_partition_overwrite(frame("us", 10), branch="audit")
        with pytest.raises(ValidationException):
            second.dynamic_partition_overwrite(frame("us", 20), branch="audit")
        assert self.on(table, "audit") == [1, 2, 10]

    def test_two_runs_of_one_overwrite_that_starts_a_branch_leave_one(self, table):
        first, second = jobs(table)
        first.overwrite(frame("us", 10), branch="new")
        with pytest.raises(ValidationException):
            second.overwrite(frame("us", 10), branch="new")
        assert self.on(table, "new") == [10]
