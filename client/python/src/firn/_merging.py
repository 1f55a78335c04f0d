"""Merges data files in bounded memory, and keeps track of where each row goes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.partitioning import PartitionKey
from pyiceberg.table.sorting import SortField

from firn._connection import log
from firn._draft import Draft
from firn._layout import Layout, is_computable
from firn._reading import Task
from firn._sorting import Order, sort_batches
from firn._writing import DataFileWriter, partitions
from firn.v1.commit_pb2 import RowMap

# Each row carries its origin through the sort: its input's number, and below that its position.
_ORIGIN = "\0origin"
_POSITION_BITS = 40
_MAX_RUNS = 1_000_000  # The server's limit.
# The rows that wait to become row groups, in all open files together.
_BUFFER_BYTES = 64 << 20
# Only rows that move to another partition spec need more than one file.
_MAX_OPEN_FILES = 64


def _order(layout: Layout, tasks: list[Task]) -> Order:
    """Rows that move to another spec go by their new partitions first, to make one file of each."""
    moves = any(task.data_file.spec_id != layout.spec.spec_id for task in tasks)
    first = [
        SortField(field.source_id, field.transform)
        for field in layout.spec.fields
        if moves and is_computable(field.transform)
    ]
    return Order(layout.schema, first + layout.sort_order.fields)


class _Output:
    def __init__(self, writer: DataFileWriter) -> None:
        self.writer, self.waiting, self.waiting_bytes = writer, list[pa.Table](), 0
        self.runs = RowMap.Output()

    def flush(self) -> None:
        if self.waiting:
            self.writer.write(pa.concat_tables(self.waiting))
        self.waiting, self.waiting_bytes = [], 0

    def note_runs(self, origins: pa.Array) -> int:
        """Returns how many runs the next rows make."""
        starts = pc.indices_nonzero(pc.not_equal(pc.pairwise_diff(origins), 1).fill_null(True))
        firsts = origins.take(starts)
        ends = pa.concat_arrays([starts[1:], pa.array([len(origins)], starts.type)])
        self.runs.run_inputs.extend(pc.shift_right(firsts, _POSITION_BITS).to_pylist())
        self.runs.run_positions.extend(
            pc.bit_wise_and(firsts, (1 << _POSITION_BITS) - 1).to_pylist()
        )
        self.runs.run_lengths.extend(pc.subtract(ends, starts).to_pylist())
        return len(starts)


class Merger:
    """Makes `draft` a rewrite. `on_rows` is told how many more input rows have been read."""

    def __init__(self, draft: Draft, on_rows: Callable[[int], None]) -> None:
        self._draft, self._on_rows = draft, on_rows
        self._schema = draft.layout.schema_for_copies
        self._map, self._runs = RowMap(), 0
        draft.is_rewrite = True

    def merge(self, tasks: list[Task]) -> None:
        """Replaces the files with one for each partition of their live rows."""
        layout, outputs = self._draft.layout, dict[str, _Output]()
        with ExitStack() as writers:
            for batch in sort_batches(_order(layout, tasks), self._read(tasks)):
                for key, rows in partitions(layout, batch):
                    self._write(rows, self._output_for(key, outputs, writers))
                while sum(each.waiting_bytes for each in outputs.values()) > _BUFFER_BYTES:
                    max(outputs.values(), key=lambda each: each.waiting_bytes).flush()
            for output in outputs.values():
                self._finish(output)
        for task in tasks:
            self._draft.remove(task)

    def finish(self) -> None:
        """Gives the draft its map, if the server would take that."""
        draft = self._draft
        if not self._map.inputs or draft.layout.table.format_version < 3:
            return
        if self._runs > _MAX_RUNS:
            log.info("a compaction has over %d runs of rows, and so no row map", _MAX_RUNS)
        elif not draft.reader.has_seen_miscount:
            draft.row_map = self._map

    def _read(self, tasks: list[Task]) -> Iterator[pa.Table]:
        for task in tasks:
            start, done = len(self._map.inputs) << _POSITION_BITS, 0
            self._map.inputs.append(task.data_file.path)
            for rows, positions in self._draft.reader.live_batches(task, self._schema):
                yield rows.append_column(_ORIGIN, pc.add(positions, start))
                done += len(rows)
                self._on_rows(len(rows))
            self._on_rows(max(task.data_file.record_count - done, 0))

    def _output_for(
        self, key: PartitionKey | None, outputs: dict[str, _Output], writers: ExitStack
    ) -> _Output:
        name = repr(key.partition) if key else ""
        if name not in outputs:
            if len(outputs) == _MAX_OPEN_FILES:
                self._finish(outputs.pop(next(iter(outputs))))
            writer = DataFileWriter(self._draft.new_files, key, self._schema)
            outputs[name] = _Output(writers.enter_context(writer))
        return outputs[name]

    def _write(self, rows: pa.Table, output: _Output) -> None:
        if self._runs <= _MAX_RUNS:
            self._runs += output.note_runs(rows[_ORIGIN].combine_chunks())
        output.waiting.append(rows.drop_columns(_ORIGIN))
        output.waiting_bytes += rows.nbytes

    def _finish(self, output: _Output) -> None:
        output.flush()
        file = output.writer.finish()
        self._draft.add([file])
        output.runs.path = file.path
        self._map.outputs.append(output.runs)
