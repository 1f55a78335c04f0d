"""Arrow tables for the Python client, and what is left in a table's folder."""

import pyarrow as pa

from tables import local


def frame(region, *ids, **more):
    return pa.Table.from_pylist([{"id": i, "region": region, **more} for i in ids])


def ids(table, *where, **options):
    return sorted(table.scan(*where, **options)["id"].to_pylist())


def orphans(raw):
    """The Parquet files that no version of the table has had."""
    known = {local(path) for c in raw.history() for path in raw.files(version=c.version)}
    return set(local(raw.get(omit_pointer=True).location).rglob("*.parquet")) - known


MERGE_ON_READ = {
    f"write.{command}.mode": "merge-on-read" for command in ("delete", "update", "merge")
}


def compact_around(table, interfere):
    """Compacts the table, and calls `interfere` once the compaction has been planned."""
    calls = iter([interfere])
    return table.compact(progress=lambda _: next(calls, lambda: None)())
