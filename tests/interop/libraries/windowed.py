"""Tables whose commits share a window, and a check of their rows as Java reads them."""

import time
from contextlib import contextmanager

from contract import pb
from tables import Table, append, change, data, fresh_name, local
from windows import LONG_WINDOW, REGAIN_SECONDS, spend_budget

_spent_at = {}  # By table: a time since which its budget has been empty at least once.


def create(server, format_version=2, properties=()):
    properties = LONG_WINDOW | dict(properties)
    return Table(server).create(format_version=format_version, properties=properties)


@contextmanager
def window(table):
    """Makes the block's commits one window of two snapshots, but for appends at its end. Before
    it, files of the region `filler` are appended to spend the budget, and deleted again."""
    prefix, fillers = f"{table.get().location}/filler-{fresh_name()}", []

    def fill(i):
        fillers.append(f"{prefix}-{i}")
        table.commit(append(data(fillers[-1], "filler")))

    start = time.monotonic()
    if since := _spent_at.get(str(table)):
        # Java reads every snapshot, so spend only what has been regained.
        while len(fillers) < 3 + (time.monotonic() - since) / REGAIN_SECONDS:
            fill(len(fillers))
    else:
        spend_budget(table, fill)
    _spent_at[str(table)] = start
    # A commit with snapshot properties has its own snapshot, so the next one starts a window.
    alone = change("delete", remove=fillers)
    first = table.commit_now(alone, snapshot_properties={"a": "b"}).version.version + 1
    yield
    last = next(c.version for c in table.history() if c.operation != pb.OPERATION_APPEND)
    summaries = [snapshot["summary"] for snapshot in table.metadata()["snapshots"]]
    halves = [each for each in summaries if each.get("firn.first-version") == str(first)]
    assert [each.get("firn.last-version") for each in halves] == [None, str(last)]


class Rows:
    """Checks the ids that Java reads. In format 3, each id must always have the same lineage, and
    a row id that no other has ever had."""

    def __init__(self, java, table):
        self.java, self.table, self.lineage = java, table, {}
        self.has_lineage = table.get().format_version >= 3

    def check(self, expected, **when):
        rows = self.java.ask("read", self.table, **when)
        assert sorted(row["id"] for row in rows) == sorted(expected)
        if not when:
            plan = self.table.plan()
            assert self.java.plan(self.table) == plan
            assert all(local(f).exists() for path in plan for f in (path, *plan[path]))
        if self.has_lineage:
            for row in rows:
                lineage = row["_row_id"], row["_last_updated_sequence_number"]
                assert None not in lineage
                assert self.lineage.setdefault(row["id"], lineage) == lineage
            assert len({row_id for row_id, _ in self.lineage.values()}) == len(self.lineage)
