"""Stock appenders on Firn, beside the same clients on their own catalog on PostgreSQL.
scripts/bench-stock-writers runs it."""

import argparse
import tempfile
from pathlib import Path

import pyarrow as pa
from pyiceberg.catalog import load_catalog

from java import Driver
from postgres import postgres
from server import Server
from stock import first_ids, java_appenders, python_appenders
from tables import fresh_name


def measure(client, catalogs, java, writers, seconds):
    """On a new table, which must end with just the rows that were committed."""
    catalog, name = load_catalog("lake", **catalogs["PyIceberg"]), f"bench.{fresh_name()}"
    catalog.create_namespace_if_not_exists("bench")
    properties = {"firn.commit.blind-appends": "true"}
    table = catalog.create_table(name, pa.schema([("id", pa.int64())]), properties=properties)
    request = (catalogs[client], name, first_ids(writers))
    if client == "Java":
        run = java_appenders(java, *request, seconds=seconds)
    else:
        run = python_appenders(*request, seconds=seconds)
    assert sorted(table.refresh().scan().to_arrow()["id"].to_pylist()) == sorted(run["ids"])
    return len(run["ids"]) / run["seconds"], run["retries"], run["failed"]


def compare(ours, theirs, java, options):
    columns = "Commits a second | Retries | Failed jobs"
    print(f"| Client | Writers | Firn: {columns} | PostgreSQL: {columns} | Ratio |")
    print("|---" + "|---:" * 8 + "|")
    for catalogs in (ours, theirs):
        measure("Java", catalogs, java, 8, min(5, options.seconds))  # To warm the JVM up.
    for client in ("PyIceberg", "Java"):
        for writers in options.writers:
            a, b = (measure(client, c, java, writers, options.seconds) for c in (ours, theirs))
            cells = (f"{rate:.1f} | {retries} | {failed}" for rate, retries, failed in (a, b))
            print(f"| {client} | {writers} | {' | '.join(cells)} | {a[0] / b[0]:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser("scripts/bench-stock-writers", description=__doc__)
    parser.add_argument("--writers", type=int, nargs="+", default=[1, 8, 32])
    parser.add_argument("--seconds", type=float, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, postgres() as port:
        server = Server(Path(folder)).start()
        rest, lake = {"type": "rest", "uri": server.rest.uri}, f"file://{folder}/lake"
        sql = {"type": "sql", "uri": f"postgresql+psycopg2://postgres@127.0.0.1:{port}/postgres"}
        jdbc = {"type": "jdbc", "uri": f"jdbc:postgresql://127.0.0.1:{port}/postgres"}
        jdbc |= {"jdbc.user": "postgres", "clients": str(max(options.writers))}
        theirs = {"PyIceberg": sql | {"warehouse": lake}, "Java": jdbc | {"warehouse": lake}}
        try:
            with Driver(server.rest.uri) as java:
                compare({"PyIceberg": rest, "Java": rest}, theirs, java, options)
        finally:
            server.kill()


if __name__ == "__main__":
    main()
