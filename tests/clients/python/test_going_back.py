"""`Table.restore` and `Table.tag`."""

from datetime import UTC, datetime, timedelta, timezone

import pytest
from pyiceberg.table import StaticTable

import firn
from frames import frame, ids


def test_rows_come_back_by_version_and_by_time(orders, raw):
    good = raw.history()[0]
    orders.delete("id < 3")
    orders.append(frame("eu", 9))
    bad = orders.version()

    assert orders.restore(version=good.version) == good.version
    assert ids(orders) == [1, 2, 3, 4, 5]
    assert orders.restore(version=bad) == bad
    assert ids(orders) == [3, 4, 5, 9]
    at = good.time.ToDatetime(timezone(timedelta(hours=2))) + timedelta(microseconds=1)
    assert orders.restore(time=at) == good.version
    assert ids(orders) == [1, 2, 3, 4, 5]


@pytest.mark.local_disk
def test_pyiceberg_reads_a_tag(orders, raw):
    orders.delete("id < 3")
    assert orders.tag("newest") == 3
    assert orders.tag("before", version=2) == 2
    table = StaticTable.from_metadata(raw.get().metadata_location)
    for name, rows in {"newest": [3, 4, 5], "before": [1, 2, 3, 4, 5]}.items():
        assert sorted(table.scan().use_ref(name).to_arrow()["id"].to_pylist()) == rows


@pytest.mark.parametrize(
    ("past", "reason"),
    [
        ({}, "either a version or a time"),
        ({"version": 1, "time": datetime(2999, 1, 1, tzinfo=UTC)}, "either a version or a time"),
        ({"time": datetime(2999, 1, 1)}, "has no zone"),
        ({"version": 9}, "the table is at 2"),
    ],
)
def test_a_restore_that_names_no_version_is_refused(orders, past, reason):
    with pytest.raises(firn.InvalidArgumentError, match=reason):
        orders.restore(**past)
    assert orders.version() == 2
