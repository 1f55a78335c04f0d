"""The targets, and the tables that show the figures against them."""

from operator import ge, le
from statistics import median

from suites import STOCK_WRITERS

# What is compared; Firn's figure; the one that it is divided by, if any; their unit; the target.
APPEND_TARGETS = [
    ("64 writers, against JDBC", "firn 64", "java 64", "/s", ge, 100),
    ("64 writers, against one PostgreSQL client", "firn 64", "postgres 1", "/s", ge, 3),
    ("64 writers, against the ceiling", "firn 64", "ceiling 64", "/s", ge, 0.6),
    ("64 writers: p99, against the ceiling", "firn 64 p99", "ceiling 64 p99", " ms", le, 2),
    ("64 writers: retries", "firn 64 retries", None, "", le, 0),
    ("One writer: p50, against the ceiling", "firn 1 p50", "ceiling 1 p50", " ms", le, 2),
    ("256 writers, against 64", "firn 256", "firn 64", "/s", ge, 0.7),
    ("Ten minutes: the last, against the first", "last minute", "first minute", "/s", ge, 0.85),
    ("Ten minutes: peak resident memory", "resident", None, " MiB", le, 512),
    (
        "Ten minutes of `mixed`: the last, against the first",
        "mixed last minute",
        "mixed first minute",
        "/s",
        ge,
        0.85,
    ),
    ("The same: peak resident memory", "mixed resident", None, " MiB", le, 512),
]

REST_TARGETS = [
    (
        "REST commits to one table, against the reference",
        "firn commit 1",
        "reference commit 1",
        "/s",
        ge,
        5,
    ),
    (
        "REST commits to 16 tables, against the reference",
        "firn commit 16",
        "reference commit 16",
        "/s",
        ge,
        5,
    ),
    (
        "The same, if the reference writes plain files",
        "firn commit 16",
        "plain commit 16",
        "/s",
        ge,
        2,
    ),
    (
        "REST loads of 1,000 snapshots, against the reference",
        "firn load",
        "reference load",
        "/s",
        ge,
        10,
    ),
]

SIZE_TARGETS = [
    ("1,000 tables, against one", "many tables", "one table", "/s", ge, 0.7),
    (
        "Append p50: 1,000,000 files, against 1,000",
        "hot-append 1000000 files",
        "hot-append 1000 files",
        " ms",
        le,
        1.5,
    ),
    (
        "Scan of a partition: 1,000,000 files, against 1,000",
        "plan 1000000 files",
        "plan 1000 files",
        " ms",
        le,
        1.5,
    ),
    (
        "Serializable commit: 10,000 behind, against 1,000",
        "10000 behind",
        "1000 behind",
        " ms",
        le,
        12,
    ),
    ("Start-up: 100,000 tables, against 1,000", "start 100000", "start 1000", " ms", le, 1.5),
    (
        "Commit p50: among 100,000 tables, against 1,000",
        "commit among 100000",
        "commit among 1000",
        " ms",
        le,
        1.5,
    ),
    (
        "The same, to each table in turn (one run)",
        "spread over 100000",
        "spread over 1000",
        " ms",
        le,
        1.5,
    ),
    ("An idle, empty server: resident memory", "idle", None, " MiB", le, 64),
    ("S3 at 50 ms, against disk: one writer's p50", "s3 1 p50", "disk 1 p50", " ms", le, 1.2),
    ("The same: 64 writers' p50", "s3 64 p50", "disk 64 p50", " ms", le, 1.2),
    ("The same: 64 writers' p99", "s3 64 p99", "disk 64 p99", " ms", le, 1.2),
    ("Two replicas, against one PostgreSQL client", "replicas 2", "lone postgres", "/s", ge, 1),
    ("Two replicas: retries and failures", "replicas 2 failures", None, "", le, 0),
    ("Two replicas, against one", "replicas 2", "replicas 1", "/s", None, None),
]

ENGINE_TARGETS = [
    ("32 Java appenders: the plug-in, against JDBC", "plug-in rate", "jdbc rate", "/s", ge, 100),
    ("The same: failed jobs with the plug-in", "plug-in failed", None, "", le, 0),
    ("The same, writing Parquet files", "plug-in rows rate", "jdbc rows rate", "/s", None, None),
    *(
        row
        for side, name in (
            ("plug-in", "8 Spark jobs: the plug-in, against JDBC"),
            ("blind", "8 Spark jobs: REST with blind appends, against JDBC"),
            ("rest", "8 Spark jobs: REST and a default table, against JDBC"),
        )
        for row in (
            (name, f"spark {side} rate", "spark jdbc rate", "/s", None, None),
            ("The same: failed inserts on Firn", f"spark {side} failed", None, "", le, 0),
        )
    ),
    ("8 Spark jobs: failed inserts on JDBC", "spark jdbc failed", None, "", None, None),
    (
        "8 PyIceberg appenders: a default table, against blind appends",
        "python default rate",
        "python blind rate",
        "/s",
        ge,
        0.9,
    ),
    (
        "The same: retries, while the default table was empty",
        "python default retries",
        None,
        "",
        le,
        7,
    ),
]

PUBLISHING_TARGETS = [
    *(
        row
        for side, place, load_ms in (("disk", "on disk", 1000), ("s3", "on S3 at 50 ms", 2000))
        for row in (
            (f"`mixed` {place}: operations", f"mixed {side} rate", None, "/s", None, None),
            ("The same: loads' p99", f"mixed {side} load", None, " ms", le, load_ms),
            ("The same: ALTER's p99", f"mixed {side} alter", None, " ms", le, 2 * load_ms),
            ("The same: a stream's longest wait", f"mixed {side} held", None, " ms", le, 1000),
            ("The same: publishing left at the end", f"mixed {side} left", None, " ms", le, 1000),
        )
    ),
    *(
        row
        for n, place in ((8000, "alone"), (1_000_000, "among 1,000,000"))
        for row in (
            (
                f"Upserts over 8,000 files {place}, against appends",
                f"upserts {n} rate",
                "wide appends",
                "/s",
                ge,
                0.33,
            ),
            ("The same: metadata for each", f"upserts {n} each", None, " KB", le, 10),
            ("The same: a lone upsert afterwards", f"upserts {n} lone", None, " KB", le, 100),
        )
    ),
    ("Upserts over all 1,000,000 files", "spread rate", None, "/s", None, None),
    ("The same: loads' p99", "spread load", None, " ms", le, 1000),
    ("A load each 50 ms, at 10,000 snapshots: new ones", "poller snapshots", None, "/s", le, 5),
    ("The same: metadata written", "poller bytes", None, " MB/s", le, 4),
]

ROW_TARGETS = [
    ("A rewrite moves a million earlier deletes", "moved by a rewrite", None, " ms", le, 400),
    ("A million deletes follow an earlier rewrite", "moved after a rewrite", None, " ms", le, 400),
    ("8 Python upserters of one file, for five minutes", "upserters rate", None, "/s", None, None),
    ("The same: compactions beside them", "upserters compactions", None, "", None, None),
    ("The same: refusals", "upserters refusals", None, "", le, 0),
    *(
        (name, f"cdc {figure} last", f"cdc {figure} first", "", le, 1.25)
        for name, figure in (
            ("An hour of upserts: data files in its last third, against its first", "files"),
            ("The same: delete files", "deletes"),
            ("The same: a scan, in scans of an unchanging table", "scan"),
        )
    ),
    ("The same: refusals", "cdc refusals", None, "", le, 0),
]


CATALOG_TARGETS = [
    ("64 writers with the feed, against none", "feed", "no feed", "/s", ge, 0.95),
    ("The same, with a webhook that is down", "dead webhook", "no feed", "/s", ge, 0.95),
    ("The same, with `firn watch` on the same cores", "subscriber", "no feed", "/s", None, None),
    *(
        (f"`firn {command}`: 10,000 tables on {store}", f"{name} {store}", None, " ms", le, 1000)
        for name, command in (("list", "table list"), ("doctor", "doctor"))
        for store in ("RocksDB", "PostgreSQL")
    ),
]

SCALING_TARGETS = [
    ("64 streams, against plain appends", "streams", "appends", "/s", ge, 0.9),
    ("With tokens, TLS and the audit log, against without", "secured", "appends", "/s", ge, 0.75),
    ("`mixed` with 16 writers, against 16 appenders", "16 mixed", "16 appenders", "/s", ge, 0.3),
    (
        "A scan after a million removals, against a fresh table",
        "worn scan",
        "fresh scan",
        " ms",
        le,
        2,
    ),
    ("The same: the first scan (one run)", "first worn scan", None, " ms", None, None),
    *(
        (
            f"Another table's longest wait {name}, on {store}",
            f"{work} stall {store}",
            None,
            " ms",
            le,
            100,
        )
        for store in ("RocksDB", "PostgreSQL")
        for work, name in (("commit", "beside 100,000 files"), ("trim", "beside trimming"))
    ),
    ("Three replicas with 4 writers each, against one", "apart 3 4", "apart 1 4", "/s", ge, 2),
    ("The same with 64 writers each", "apart 3 64", "apart 1 64", "/s", None, None),
    ("One Python writer of real rows, against DuckLake", "python 1", "ducklake 1", "/s", ge, 2),
    ("The same with eight", "python 8", "ducklake 8", "/s", ge, 5),
]


def shown(number):
    return f"{number:,.0f}" if number >= 100 or number == int(number) else f"{number:#.3g}"


def ratio(ours, theirs):
    return median(a / b for a, b in zip(ours, theirs, strict=True))


def table(headings, rows):
    lines = [headings, ["---"] + ["---:"] * (len(headings) - 1), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def targets_table(targets, figures):
    rows = []
    for name, ours, theirs, unit, holds, bound in targets:
        if ours not in figures:
            continue
        if theirs:
            result = ratio(figures[ours], figures[theirs])
            cells = [shown(median(figures[side])) + unit for side in (ours, theirs)] + [
                shown(result)
            ]
        else:
            result = (max if holds else median)(figures[ours])  # A limit must hold in every round.
            cells = [shown(result) + unit, "", ""]
        verdict = ["none", ""]
        if holds:
            verdict = [
                f"{'≥' if holds is ge else '≤'} {bound}",
                "yes" if holds(result, bound) else "**no**",
            ]
        rows.append([name, *cells, *verdict])
    return table(["Work", "Firn", "Against", "Ratio", "Target", "Met"], rows) if rows else ""


def stock_table(figures):
    if "Java 1 firn rate" not in figures:
        return ""
    rows = []
    for client in ("PyIceberg", "Java"):
        for n in STOCK_WRITERS:
            cells, rates = [n], []
            for side in ("firn", "own"):
                run = f"{client} {n} {side}"
                rates.append(figures[f"{run} rate"])
                cells += [median(figures[f"{run} {name}"]) for name in ("rate", "retries")]
                cells.append(max(figures[f"{run} failed"]))
            rows.append([client, *map(shown, [*cells, ratio(*rates)])])
    sides = [
        f"{side}: commits/s | Retries | Failed".split(" | ") for side in ("Firn", "PostgreSQL")
    ]
    return table(["Client", "Writers", *sides[0], *sides[1], "Ratio"], rows)
