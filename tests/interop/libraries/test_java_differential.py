"""The same random pairs of writers, on Firn and on Iceberg's Java library."""

import json
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from disagreements import LOOSER, STRICTER, STRICTER_WITH_THE_PLUGIN

from contract import ROOT, pb
from pairs import PARTITION_WRITES, TABLE_CHANGES, Pair
from tables import BY_REGION, COLUMNS, Table, schema, spec, verdict

pytestmark = pytest.mark.timeout(900)
PLUGIN_PAIRS = int(os.environ.get("FIRN_PAIRS", "600"))


def set_up_on_firn(server, pair):
    table = Table(server).create(format_version=pair.format)
    for write in pair.setup:
        write.commit_to_firn(table, table.version())
    return table, table.version()


def play_on_firn(server, pair):
    table, base = set_up_on_firn(server, pair)
    pair.winner.commit_to_firn(table, base)
    return verdict(lambda: pair.loser.commit_to_firn(table, base)).split(",")[0], table.plan()


def race(java, table, pair):
    lose = java.begin(table, pair.loser.for_java(), "loser")
    assert java.begin(table, pair.winner.for_java())() == "OK"
    return lose()


def play_on_java(java, pair):
    partitioning = {"spec-id": 0, **json.loads(spec(BY_REGION))}
    java.ask("create", schema=json.loads(schema(*COLUMNS)), spec=partitioning, format=pair.format)
    for write in pair.setup:
        assert java.begin(None, write.for_java())() == "OK"
    return race(java, None, pair), java.plan()


def overwrites_an_append(pair):
    """Java removes what is in the partition by then, and Firn what the loser saw."""
    by_filter = pair.loser.kind in PARTITION_WRITES and not pair.loser.serializable
    return by_filter and any(file.region == pair.loser.region for file in pair.winner.add)


def effective(plan, pair):
    """Without position deletes that are listed for a file in which they delete nothing."""
    writes = (*pair.setup, pair.winner, pair.loser)
    targets = {file.path: file.target.path for w in writes for file in w.add if file.target}
    return {path: [d for d in plan[path] if targets.get(d, path) == path] for path in plan}


def takes_the_stock_path(pair):
    unnamed = any(file.target and not file.names for file in pair.loser.add)
    by_kind = pair.loser.kind in (*PARTITION_WRITES, "merge of deletes")
    return unnamed or by_kind or pair.winner.kind == "rollback"


def documented(heading):
    """The classes that a section of docs/isolation.md lists."""
    sections = (ROOT / "docs/isolation.md").read_text().split("\n## ")
    (section,) = (each for each in sections if each.startswith(heading))
    return sorted(re.findall(r"^\| \*\*(.+?)\*\*", section, re.M))


def test_every_disagreement_is_of_a_class_that_the_docs_explain(server, java):
    pairs, seen = [Pair(seed) for seed in range(2500)], Counter()
    with ThreadPoolExecutor(1) as pool:
        theirs = pool.map(lambda pair: play_on_java(java, pair), pairs)
        ours = [play_on_firn(server, pair) for pair in pairs]
    for pair, (code, plan), (reason, their_plan) in zip(pairs, ours, theirs, strict=True):
        story = f"{pair}\n  Firn: {code}\n  Java: {reason}"
        assert code == "OK" or f"CODE_{code}" in pb.Conflict.Code.DESCRIPTOR.values_by_name, story
        if (code == "OK") == (reason == "OK"):
            seen["both accept" if code == "OK" else "both refuse"] += 1
            same = effective(plan, pair) == effective(their_plan, pair)
            assert same or overwrites_an_append(pair), story
            continue
        classes, answer = (LOOSER, reason) if code == "OK" else (STRICTER, code)
        fitting = [name for name, fits in classes.items() if fits(pair.winner, pair.loser, answer)]
        assert fitting, story
        seen[fitting[0]] += 1
    print(seen)
    assert min(seen.pop("both accept"), seen.pop("both refuse")) > 500
    assert sorted(seen) == documented("Against Iceberg's Java") == sorted([*STRICTER, *LOOSER])


def test_the_plugin_refuses_more_than_java_only_where_rows_would_be_wrong(server, java, plugin):
    pairs, seen = [Pair(seed) for seed in range(PLUGIN_PAIRS)], Counter()
    with ThreadPoolExecutor(1) as pool:
        theirs = pool.map(lambda pair: play_on_java(java, pair), pairs)
        tables = [set_up_on_firn(server, pair)[0] for pair in pairs]
        ours = [race(plugin, table, pair) for table, pair in zip(tables, pairs, strict=True)]
    for pair, table, answer, (reason, plan) in zip(pairs, tables, ours, theirs, strict=True):
        story = f"{pair}\n  Firn: {answer}\n  Java: {reason}"
        code = None
        if conflict := re.search(r"firn explain ([\w-]+)", answer):
            number = server.call("GetConflict", id=conflict[1]).conflict.code
            code = pb.Conflict.Code.Name(number).removeprefix("CODE_")
        assert code or answer == "OK" or takes_the_stock_path(pair), story
        if (answer == "OK") == (reason == "OK"):
            seen["both accept" if answer == "OK" else "both refuse"] += 1
            assert effective(table.plan(), pair) == effective(plan, pair), story
            continue
        classes, why = (LOOSER, reason) if answer == "OK" else (STRICTER_WITH_THE_PLUGIN, code)
        fitting = [name for name, fits in classes.items() if fits(pair.winner, pair.loser, why)]
        assert fitting, story
        seen[fitting[0]] += 1
    print(seen)
    assert min(seen["both accept"], seen["both refuse"]) > PLUGIN_PAIRS / 6
    assert documented("Through the plug-in") == sorted(STRICTER_WITH_THE_PLUGIN)


def test_a_winner_that_came_over_rest_gets_the_same_verdicts(server, java):
    """So the indexer finds in Java's manifests what a file commit would have said."""
    for pair in map(Pair, range(150)):
        if pair.winner.kind in TABLE_CHANGES:
            continue
        table, base = set_up_on_firn(server, pair)
        assert java.begin(table, pair.winner.for_java())() == "OK"
        code = verdict(lambda p=pair, t=table, b=base: p.loser.commit_to_firn(t, b)).split(",")[0]
        assert (code, table.plan()) == play_on_firn(server, pair), pair
        assert java.plan(table) == table.plan(), pair
