"""Suites for commits that the server reconciles, and for the compactor."""

import random
import time
from statistics import mean, median

import pyarrow as pa
import rigs
from pyroaring import BitMap64

import compactor
import firn
from contract import pb
from firn._vectors import PuffinFile
from frames import MERGE_ON_READ
from tables import SNAPSHOT, Table, append, at_once, change, data, local

COMPACTED = MERGE_ON_READ | {"firn.compact.enabled": "true"}
INPUTS, ROWS_EACH, DELETES_EACH = 10, 1_000_000, 100_000


def timed_ms(call):
    start = time.monotonic()
    call()
    return (time.monotonic() - start) * 1000


def move_run(server, rewrite_is_first, dice):
    """The time of the later of a delete and a rewrite whose map has 10,000 runs."""
    table = Table(server).create(format_version=3)
    folder = local(table.get().location)
    inputs = [data(f"{folder}/in-{i}", record_count=ROWS_EACH) for i in range(INPUTS)]
    base = table.commit(append(*inputs)).version
    deletes = change("delete", isolation=SNAPSHOT)
    for file in inputs:
        puffin = PuffinFile.of(file.path, BitMap64(dice.sample(range(ROWS_EACH), DELETES_EACH)))
        local(f"{file.path}.puffin").write_bytes(puffin.contents)
        deletes.add_files.add(
            path=f"{file.path}.puffin",
            content=pb.FILE_CONTENT_POSITION_DELETES,
            format=pb.FILE_FORMAT_PUFFIN,
            partition=file.partition,
            record_count=DELETES_EACH,
            size_bytes=len(puffin.contents),
            referenced_data_file=file.path,
            content_offset=puffin.offset,
            content_size_bytes=puffin.length,
        )
    output, paths = data(f"{folder}/out", record_count=INPUTS * ROWS_EACH), [f.path for f in inputs]
    runs = [(i, first, 1000) for i in range(INPUTS) for first in range(0, ROWS_EACH, 1000)]
    dice.shuffle(runs)
    names = "run_inputs", "run_positions", "run_lengths"
    lists = dict(zip(names, zip(*runs, strict=True), strict=True))
    row_map = {"inputs": paths, "outputs": [{"path": output.path, **lists}]}
    rewrite = change("rewrite", [output], paths, row_map=row_map)
    first, second = (rewrite, deletes) if rewrite_is_first else (deletes, rewrite)
    table.commit(first, base)
    took = timed_ms(lambda: table.commit(second, base))
    assert table.tasks()[0].delete_files[0].record_count == INPUTS * DELETES_EACH
    return took


def moves(options):
    dice = random.Random(1)
    with rigs.firn() as server:
        for _ in range(options.rounds):
            yield {
                "moved by a rewrite": move_run(server, False, dice),
                "moved after a rewrite": move_run(server, True, dice),
            }


def counts(keys, count):
    return pa.table({"id": pa.array(keys, pa.int64()), "n": pa.repeat(count, len(keys))})


def filled(server, catalog, rows, properties):
    raw = Table(server).create([("id", "long"), ("n", "long")], (), 3, properties)
    table = catalog.table(str(raw))
    table.append(counts(range(rows), 0))
    return raw, table


def upserters(options):
    """Eight serializable jobs with interleaved keys of one file, beside the compactor."""
    with rigs.firn() as server, firn.connect(server.address) as catalog, compactor.running(server):
        raw, table = filled(server, catalog, 1000, COMPACTED)
        seconds = options.upserter_minutes * 60
        end = time.monotonic() + seconds

        def job(number):
            dice, last, done = random.Random(number), {}, 0
            while time.monotonic() < end:
                keys = dice.sample(range(number, 1000, 8), 3)
                table.upsert(counts(keys, done := done + 1), "id")
                last |= dict.fromkeys(keys, done)
            return last, done

        results = at_once(8, job)
        expected = dict.fromkeys(range(1000), 0) | {
            k: n for last, _ in results for k, n in last.items()
        }
        assert sorted((r["id"], r["n"]) for r in table.scan().to_pylist()) == sorted(
            expected.items()
        )
        history = raw.history()
        yield {
            "upserters rate": sum(done for _, done in results) / seconds,
            "upserters compactions": sum(c.operation == pb.OPERATION_REWRITE for c in history),
            "upserters refusals": len(raw.call("ListConflicts").conflicts),
        }


def cdc(options):
    """Two upserts of 100 keys a second. The scan is timed against one of an unchanging table."""
    dice, samples, rows = random.Random(1), [], 200_000
    with rigs.firn() as server, firn.connect(server.address) as catalog, compactor.running(server):
        raw, table = filled(server, catalog, rows, COMPACTED)
        _, still = filled(server, catalog, rows, {})
        start = time.monotonic()
        for turn in range(int(options.cdc_minutes * 120)):
            time.sleep(max(0, start + turn / 2 - time.monotonic()))
            table.upsert(counts(dice.sample(range(rows), 100), turn), "id")
            if dice.randrange(4) == 0:
                tasks = raw.tasks()
                deletes = sum(len(task.delete_files) for task in tasks)
                samples.append((len(tasks), deletes, timed_ms(table.scan) / timed_ms(still.scan)))
        assert sorted(table.scan()["id"].to_pylist()) == [*range(rows)]
        third = len(samples) // 3
        parts = {"first": samples[:third], "last": samples[-third:]}
        figures = {"files": (0, mean), "deletes": (1, mean), "scan": (2, median)}
        yield {
            f"cdc {name} {part}": summary(sample[place] for sample in some)
            for part, some in parts.items()
            for name, (place, summary) in figures.items()
        } | {"cdc refusals": len(raw.call("ListConflicts").conflicts)}
