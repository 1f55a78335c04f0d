"""Puts rows into the table's sort order, in memory or through temporary files."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import accumulate, count
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.schema import Schema
from pyiceberg.table.sorting import NullOrder, SortDirection, SortField

from firn._columns import numbers, plain, transformed

# How many bytes of rows are sorted at a time. That takes three times as much memory.
RUN_BYTES = 96 << 20
# How many runs are merged at once. A piece of each fits into the memory of one run.
_FAN_IN = 32


@dataclass(frozen=True)
class Order:
    schema: Schema
    fields: list[SortField]


def _indices(order: Order, rows: pa.Table) -> pa.Array:
    """The indices that sort `rows`. Equal rows keep their order."""
    keys: list[tuple[pa.ChunkedArray, bool]] = []
    for field in order.fields:
        values = plain(transformed(rows, order.schema, field))
        ascends = field.direction == SortDirection.ASC
        keys.append((values.is_null(), field.null_order == NullOrder.NULLS_LAST))
        if pa.types.is_floating(values.type):  # Iceberg has NaN above every number.
            keys.append((pc.is_nan(values), ascends))
        keys.append((values, ascends))
    return pc.sort_indices(
        pa.table({str(i): values for i, (values, _) in enumerate(keys)}),
        [(str(i), "ascending" if up else "descending") for i, (_, up) in enumerate(keys)],
    )


def sort(order: Order, rows: pa.Table) -> pa.Table:
    return rows.take(_indices(order, rows)) if order.fields and len(rows) else rows


def _pieces(rows: pa.Table) -> Iterator[pa.Table]:
    length = max(len(rows) * (RUN_BYTES // _FAN_IN) // max(rows.nbytes, 1), 1)
    return (rows.slice(first, length) for first in range(0, len(rows), length))


def _spill(pieces: Iterable[pa.Table], schema: pa.Schema, path: Path) -> Path:
    with pa.ipc.new_stream(path, schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as out:
        for piece in pieces:
            out.write_table(piece)
    return path


def _merge(order: Order, runs: list[Path]) -> Iterator[pa.Table]:
    """Holds a piece of each run, sorts those together, and gives out the rows up to the first that
    ends a piece: no later row of any run can come before it. Deletes the runs."""
    with ExitStack() as stack:
        readers = [pa.ipc.open_stream(stack.enter_context(pa.OSFile(str(run)))) for run in runs]
        held = [reader.schema.empty_table() for reader in readers]
        while True:
            for i, reader in enumerate(readers):
                if not len(held[i]) and (batch := next(iter(reader), None)) is not None:
                    held[i] = pa.Table.from_batches([batch])
            if not len(rows := pa.concat_tables(held)):
                break
            indices = _indices(order, rows).cast(pa.int64())
            ends = [*accumulate(len(piece) for piece in held)]
            lasts = pa.array([end - 1 for end in ends if end], pa.int64())
            ready = indices[: pc.index(pc.is_in(indices, lasts), True).as_py() + 1]
            yield from _pieces(rows.take(ready))
            is_left = pc.invert(pc.is_in(numbers(len(rows)), ready))
            for i, end in enumerate(ends):
                left = is_left[end - len(held[i]) : end].true_count
                held[i] = held[i].slice(len(held[i]) - left)
    for run in runs:
        run.unlink()


def sort_batches(order: Order, batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Sorts more rows than fit in memory."""
    if not order.fields:
        yield from batches
        return
    with tempfile.TemporaryDirectory(prefix="firn-sort-") as folder:
        paths = (Path(folder, str(number)) for number in count())
        runs, held, size = list[Path](), list[pa.Table](), 0
        for batch in batches:
            if size >= RUN_BYTES:
                rows, held, size = pa.concat_tables(held), [], 0
                runs.append(_spill(_pieces(sort(order, rows)), rows.schema, next(paths)))
                del rows
            held.append(batch)
            size += batch.nbytes
        if not held:
            return
        last = sort(order, pa.concat_tables(held))
        held.clear()
        if not runs:
            yield from _pieces(last)
            return
        schema = last.schema
        runs.append(_spill(_pieces(last), schema, next(paths)))
        del last
        while len(runs) > _FAN_IN:
            runs = [*runs[_FAN_IN:], _spill(_merge(order, runs[:_FAN_IN]), schema, next(paths))]
        yield from _merge(order, runs)
