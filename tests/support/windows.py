"""Takes a table over its snapshot budget, so that its commits are published in windows."""

import time

from tables import append, data, fresh_name

BURST, REGAIN_SECONDS = 100, 0.9
LONG_WINDOW = {"firn.publish.window-ms": "600000", "firn.publish.interval-ms": "600000"}


def spend_budget(table, commit=None):
    """Commits until the table's budget is spent, and returns how many commits that took. They
    append files that exist only in name, unless `commit(i)` makes them.

    It publishes nothing, so the last window stays open for the commits that follow. With the
    properties LONG_WINDOW it stays open until a load, however slow the machine is."""
    prefix, start, count = fresh_name(), time.monotonic(), 0
    commit = commit or (lambda i: table.commit(append(data(f"{prefix}-{i}"))))
    while count < BURST + 3 + (time.monotonic() - start) / REGAIN_SECONDS:
        commit(count)
        count += 1
    return count
