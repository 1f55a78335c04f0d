"""Real Parquet files, and PyIceberg as their reader."""

import pyarrow as pa
from pyiceberg.conversions import to_bytes
from pyiceberg.io.pyarrow import _dataframe_to_data_files
from pyiceberg.table import StaticTable

from contract import pb
from tables import value


def load(table):
    """The table as PyIceberg sees it, given only the pointer."""
    return StaticTable.from_metadata(table.get().metadata_location)


def write(iceberg, rows):
    """Has PyIceberg write and partition the rows, and describes the files for a commit."""
    arrow = pa.Table.from_pylist(rows, schema=iceberg.schema().as_arrow())
    files = _dataframe_to_data_files(iceberg.metadata, arrow, iceberg.io)
    return [_describe(iceberg, file) for file in files]


def _describe(iceberg, file):
    def bound(bounds, column):
        return value(bounds[column]) if column in bounds else None

    fields = iceberg.spec().partition_type(iceberg.schema()).fields
    partition = [
        value(None if file.partition[i] is None else to_bytes(field.field_type, file.partition[i]))
        for i, field in enumerate(fields)
    ]
    columns = [
        pb.ColumnStats(
            field_id=column,
            value_count=count,
            null_count=file.null_value_counts.get(column),
            lower_bound=bound(file.lower_bounds, column),
            upper_bound=bound(file.upper_bounds, column),
        )
        for column, count in file.value_counts.items()
    ]
    return pb.ContentFile(
        path=file.file_path,
        spec_id=iceberg.spec().spec_id,
        partition=partition,
        record_count=file.record_count,
        size_bytes=file.file_size_in_bytes,
        columns=columns,
    )


def rows(region, ids):
    return [{"id": i, "region": region} for i in ids]


def ids(iceberg, row_filter="true", snapshot_id=None):
    scan = iceberg.scan(row_filter, snapshot_id=snapshot_id)
    return sorted(scan.to_arrow()["id"].to_pylist())
