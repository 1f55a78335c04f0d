"""Bounds on the rows that a commit adds or deletes, to prove that no other job has read them."""

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.schema import Schema
from pyiceberg.types import DoubleType, FloatType, NestedField

from firn._columns import numbers, plain, raw
from firn._footers import shortened
from firn._layout import to_value
from firn.v1.files_pb2 import ColumnStats, RowBounds

_MAX_BOUNDS = 256  # The server's limit for one file.
_MAX_LENGTH = 128  # Of a string or binary bound.


def _has_bounds(field: NestedField) -> bool:
    kind = field.field_type
    return kind.is_primitive and not isinstance(kind, FloatType | DoubleType)


def row_bounds(rows: pa.Table, columns: Schema) -> list[RowBounds]:
    """Bounds the `columns` for each row, or for runs of neighbouring rows if there are many."""
    fields = [
        f for f in columns.fields if _has_bounds(f) and not pa.types.is_null(rows[f.name].type)
    ]
    if not fields or not len(rows):
        return []
    names = [str(field.field_id) for field in fields]
    values = pa.table([plain(rows[field.name]) for field in fields], names)
    values = values.sort_by([(name, "ascending") for name in names])
    runs = pc.divide(pc.multiply(numbers(len(rows)), min(len(rows), _MAX_BOUNDS)), len(rows))
    wanted = [("min", None), ("max", None), ("count", pc.CountOptions("only_null"))]
    found = (
        values.append_column("run", runs)
        .group_by("run", use_threads=False)
        .aggregate([(name, kind, options) for name in names for kind, options in wanted])
    )

    def stats(field: NestedField, run: int) -> ColumnStats:
        low, high, nulls = (found[f"{field.field_id}_{kind}"][run] for kind, _ in wanted)
        known = ColumnStats(field_id=field.field_id, null_count=nulls.as_py())
        if low.is_valid:
            low, high = shortened(raw(low), raw(high), field.field_type, _MAX_LENGTH)
            known.lower_bound.CopyFrom(to_value(field.field_type, low))
            if high is not None:
                known.upper_bound.CopyFrom(to_value(field.field_type, high))
        else:
            known.value_count = known.null_count
        return known

    return [RowBounds(columns=[stats(f, run) for f in fields]) for run in range(len(found))]


def joined(first: list[RowBounds], second: list[RowBounds]) -> list[RowBounds]:
    """The bounds of two sets of rows together. No bounds say nothing."""
    return first + second if first and second and len(first + second) <= _MAX_BOUNDS else []
