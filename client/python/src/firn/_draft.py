"""One commit while it is being built: what it has read, and the files that it adds and removes."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import pyarrow as pa
from pyiceberg.schema import Schema
from pyroaring import BitMap64

from firn import _row_bounds
from firn._columns import memory_of
from firn._commit_ids import new_commit_id
from firn._connection import log
from firn._filters import any_of
from firn._handle import Handle
from firn._imports import name_mapping
from firn._layout import NAME_MAPPING, Layout, map_files
from firn._outputs import BUFFER_BYTES, Outputs, by_partition_first
from firn._reading import Reader, Task
from firn._sorting import sort_batches
from firn._writing import NewFiles, target_bytes
from firn.errors import (
    DuplicateFileError,
    FirnError,
    InvalidArgumentError,
    OutcomeUnknownError,
    UnavailableError,
)
from firn.v1 import catalog_pb2 as api
from firn.v1 import commit_pb2 as commits
from firn.v1 import files_pb2 as files
from firn.v1.files_pb2 import ContentFile, FileRef, Predicate, RowBounds

Isolation = Literal["serializable", "snapshot"]

_LEVELS = {
    None: commits.ISOLATION_UNSPECIFIED,
    "serializable": commits.ISOLATION_SERIALIZABLE,
    "snapshot": commits.ISOLATION_SNAPSHOT,
}


@dataclass(frozen=True)
class Result:
    """The result of a change. `version` is the version committed or, if there was nothing to
    commit, the version read."""

    version: int
    commit_id: str | None = None
    added_files: int = 0
    removed_files: int = 0

    @property
    def committed(self) -> bool:
        return self.commit_id is not None


class Draft:
    """A commit that is being built. Not thread-safe."""

    def __init__(self, handle: Handle, layout: Layout, isolation: Isolation | None = None) -> None:
        if isolation not in _LEVELS:
            raise InvalidArgumentError(f"isolation is serializable or snapshot, not {isolation!r}")
        self.layout, self.reader, self.isolation = layout, Reader(layout), isolation
        self.base = layout.table.version
        self.is_rewrite = False
        self.row_map: commits.RowMap | None = None
        self._handle = handle
        self._reads: list[Predicate] = []
        self._added: dict[str, ContentFile] = {}
        self._removed: dict[tuple[str, int], FileRef] = {}  # By path and offset.
        # The data files in `reader.own_deletes`, with the bounds of those rows.
        self._deleted_from: dict[str, tuple[Task, list[RowBounds]]] = {}
        self._written: list[str] = []  # Files that this draft wrote, and `discard` deletes.
        self.new_files = NewFiles(layout, self._written)
        self._has_imports = False

    def tasks(self, predicate: Predicate) -> list[Task]:
        """Declares a read, and returns the files that may match, with this commit's own."""
        self._reads.append(predicate)
        stored = self._handle.plan(predicate, self.base.version)
        live = [task for task in stored if (task.data_file.path, 0) not in self._removed]
        return live + [Task(data_file=file) for file in self._added.values()]

    def write(self, rows: pa.Table, schema: Schema, keys: Schema | None = None) -> None:
        self.add(self.new_files.data(rows, schema, keys))

    def write_pieces(self, pieces: Iterator[pa.Table], keys: Schema | None = None) -> None:
        """Writes rows in the table's schema, which may be more than fit in memory."""
        layout, held, size = self.layout, deque[pa.Table](), 0
        for piece in pieces:
            held.append(piece)
            if (size := size + memory_of(piece)) > BUFFER_BYTES:
                break
        else:
            if held:
                self.write(pa.concat_tables(held), layout.schema, keys)
            return
        batches: Iterator[pa.Table] = chain((held.popleft() for _ in range(len(held))), pieces)
        if layout.sort_order.fields:
            batches = sort_batches(by_partition_first(layout), batches)
        self.add(Outputs(self.new_files, layout.schema, target_bytes(layout)).write_all(batches))

    def add(self, written: Iterable[ContentFile]) -> None:
        self._added.update((file.path, file) for file in written)

    def is_own(self, task: Task) -> bool:
        return task.data_file.path in self._added

    def delete_rows(self, task: Task, positions: pa.Array, bounds: list[RowBounds]) -> None:
        """Deletes rows of a file that is not this commit's own, by position."""
        path = task.data_file.path
        if path in self._deleted_from:
            bounds = _row_bounds.joined(self._deleted_from[path][1], bounds)
        self._deleted_from[path] = task, bounds
        self.reader.own_deletes.setdefault(path, BitMap64()).update(positions.to_pylist())

    def adopt(self, imported: Iterable[ContentFile]) -> None:
        for file in imported:
            if self._added.setdefault(file.path, file) is not file:
                raise InvalidArgumentError(f"{file.path} is given twice")
            self._has_imports = True
            self.layout.properties[NAME_MAPPING] = name_mapping(self.layout)

    def remove(self, task: Task) -> None:
        path = task.data_file.path
        if self._added.pop(path, None) is not None:
            return
        self._deleted_from.pop(path, None)
        self.remove_file(FileRef(path=path))
        # The server removes a deletion vector by itself.
        for file in task.delete_files:
            if file.referenced_data_file == path and file.format != files.FILE_FORMAT_PUFFIN:
                self.remove_file(FileRef(path=file.path))

    def remove_file(self, file: FileRef) -> None:
        self._removed[file.path, file.content_offset] = file

    def commit(self, labels: Mapping[str, str], stream: commits.StreamBatch | None) -> Result:
        """Sends the commit. Afterwards `discard` deletes only those written files that are known
        not to be in the table."""
        self.add(map_files(self._write_deletes, [*self._deleted_from]))
        self._delete([path for path in self._written if path not in self._added])
        if not self._added and not self._removed:
            return Result(self.base.version)
        self._state_name_mapping()
        session = self._handle.session
        request = api.CommitRequest(
            table=self._handle.name,
            commit_id=new_commit_id(),
            writer=session.writer,
            base=self.base,
            change=self._change(),
            stream=stream,
            labels=labels,
        )
        # From here on even an interrupt leaves the outcome unknown.
        sent = self._written.copy()
        self._written.clear()
        try:
            answer = session.connection.write(request, api.CommitResponse, request.commit_id)
        except OutcomeUnknownError:
            raise
        except FirnError as refusal:
            if not (isinstance(refusal, DuplicateFileError) and self._names_ours(refusal, sent)):
                self._written += sent
            raise
        if answer.replayed and self._is_anothers(request.commit_id):
            self._written += sent
            return Result(answer.version.version)
        counts = len(self._added), len(self._removed)
        return Result(answer.version.version, request.commit_id, *counts)

    def discard(self) -> None:
        self._delete(self._written)

    def _write_deletes(self, path: str) -> ContentFile:
        task, bounds = self._deleted_from[path]
        positions = self.reader.own_deletes[path]
        if self.layout.table.format_version >= 3:  # A vector replaces all earlier position deletes.
            positions = self.reader.deleted_positions(task)
            for old in task.delete_files:
                if old.referenced_data_file == path:
                    offset = old.content_offset if old.HasField("content_offset") else None
                    self.remove_file(FileRef(path=old.path, content_offset=offset))
        file = self.new_files.position_deletes(task.data_file, positions)
        file.row_bounds.extend(bounds)
        return file

    def _names_ours(self, refusal: DuplicateFileError, ours: list[str]) -> bool:
        return not self._has_imports or not set(ours).isdisjoint(refusal.conflict.overlapping_files)

    def _is_anothers(self, commit_id: str) -> bool:
        """Whether a replayed stream batch landed under an older commit id than `commit_id`."""
        with suppress(FirnError):
            return self._handle.find_commit(commit_id) is None
        return False

    def _change(self) -> commits.Change:
        if self.is_rewrite:
            operation = commits.OPERATION_REWRITE
        elif self._removed or self._deleted_from:
            adds_data = len(self._added) > len(self._deleted_from)
            operation = commits.OPERATION_OVERWRITE if adds_data else commits.OPERATION_DELETE
        else:
            operation = commits.OPERATION_APPEND
        return commits.Change(
            operation=operation,
            isolation=_LEVELS[self.isolation],
            add_files=self._added.values(),
            remove_files=self._removed.values(),
            read_predicate=any_of(self._reads) if self._reads else None,
            schema_id=self.layout.schema.schema_id,
            drop_unused_deletes=self.is_rewrite,
            row_map=self.row_map,
        )

    def _state_name_mapping(self) -> None:
        ours = self.layout.properties.get(NAME_MAPPING, "[]")
        if ours == self.layout.table.properties.get(NAME_MAPPING, "[]"):
            return
        newest = self._handle.layout()  # Another import may have added names since the base.
        stated = api.TableUpdate.Property(key=NAME_MAPPING, value=name_mapping(newest, ours))
        try:
            self._handle.update(self.base, [api.TableUpdate(set_property=stated)])
        except OutcomeUnknownError as error:  # The commit itself has not been sent yet.
            raise UnavailableError(f"cannot set the name mapping: {error.__cause__}") from error

    def _delete(self, paths: list[str]) -> None:
        doomed = set(paths)
        self._written[:] = [path for path in self._written if path not in doomed]
        for path in doomed:
            try:
                self.layout.io.delete(path)
            except FileNotFoundError:
                pass
            except OSError as error:
                log.warning("leaving %s behind: %s", path, error)
