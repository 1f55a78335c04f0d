"""A gRPC writer of real Parquet and Puffin files, for a table (id long, region string, ...) by
region. It keeps the rows that it writes, and so never has to read a file."""

import json
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
from pyroaring import BitMap

from contract import pb
from tables import FALSE, append, change, local, value, where

COLUMNS = {
    "id": (1, pa.int64()),
    "region": (2, pa.string()),
    "file_path": (2147483546, pa.string()),
    "pos": (2147483545, pa.int64()),
    "_row_id": (2147483540, pa.int64()),
    "_last_updated_sequence_number": (2147483539, pa.int64()),
}
LINEAGE = ("_row_id", "_last_updated_sequence_number")
POSITIONS, KEYS = pb.FILE_CONTENT_POSITION_DELETES, pb.FILE_CONTENT_EQUALITY_DELETES


def vector_blob(positions):
    """One 32-bit Roaring bitmap, for the high word zero, between a length and a checksum."""
    body = b"\xd1\xd3\x39\x64" + struct.pack("<qI", 1, 0) + BitMap(positions).serialize()
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


class Writer:
    def __init__(self, table, columns=()):
        self.table = table
        self.columns = COLUMNS | dict(columns)
        self.folder = local(table.get().location)
        self.contents = {}  # By path and offset.

    def write(self, region, rows, **fields):
        names = dict.fromkeys(name for row in rows for name in row)
        columns = [
            pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})
            for name in names
            for number, kind in [self.columns[name]]
        ]
        path = self.folder / f"{uuid.uuid4()}.parquet"
        with path.open("wb") as file:
            pq.write_table(pa.Table.from_pylist(rows, pa.schema(columns)), file)
        if "id" in names:
            low, high = (value(pick(row["id"] for row in rows)) for pick in (min, max))
            fields["columns"] = [
                pb.ColumnStats(field_id=1, null_count=0, lower_bound=low, upper_bound=high)
            ]
        return self._describe(path, region, rows, **fields)

    def _describe(self, path, region, rows, **fields):
        self.contents[str(path), fields.get("content_offset", 0)] = rows
        sizes = {"record_count": len(rows), "size_bytes": path.stat().st_size}
        return pb.ContentFile(path=str(path), partition=[value(region)], **sizes, **fields)

    def _rows(self, file):
        return self.contents[file.path, file.content_offset]

    def _deleted_positions(self, task):
        lists = (self._rows(file) for file in task.delete_files if file.content == POSITIONS)
        return {
            row["pos"] for rows in lists for row in rows if row["file_path"] == task.data_file.path
        }

    def _live(self, task):
        """By position, with the lineage that each row has or inherits."""
        file, deleted = task.data_file, self._deleted_positions(task)
        keys = {r["id"] for f in task.delete_files if f.content == KEYS for r in self._rows(f)}
        for position, row in enumerate(self._rows(file)):
            if position not in deleted and row["id"] not in keys:
                inherited = zip(
                    LINEAGE, (file.first_row_id + position, file.sequence_number), strict=True
                )
                stated = {name: each for name, each in row.items() if each is not None}
                yield position, (dict(inherited) if file.HasField("first_row_id") else {}) | stated

    def _scan(self, region):
        here = where("region", "EQ", region)
        return self.table.version(), here, self.table.tasks(here)

    def append(self, region, ids, **more):
        rows = [{"id": i, "region": region, **more} for i in ids]
        self.table.commit(append(self.write(region, rows)))

    def delete_by_key(self, region, ids, insert=()):
        files = [self.write(region, [{"id": i} for i in ids], content=KEYS, equality_field_ids=[1])]
        if insert:
            files.append(self.write(region, [{"id": i, "region": region} for i in insert]))
        self.table.commit(change("overwrite" if insert else "delete", files, where=FALSE))

    def delete_by_position(self, region, ids, naming=True):
        self.plan_delete(region, ids, naming)()

    def plan_delete(self, region, ids, naming=True):
        """Returns the function that commits it, with any other fields of the change."""
        base, here, tasks = self._scan(region)
        hits = [(task, {at for at, row in self._live(task) if row["id"] in ids}) for task in tasks]
        hits = [(task, positions) for task, positions in hits if positions]
        if self.table.get(omit_pointer=True).format_version >= 3:
            add, remove = self._write_vectors(region, hits)
        else:
            add, remove = [], []
            for task, positions in hits:
                path = task.data_file.path
                rows = [{"file_path": path, "pos": at} for at in sorted(positions)]
                add.append(
                    self.write(region, rows, content=POSITIONS, referenced_data_file=path * naming)
                )
        return lambda **more: self.table.commit(
            change("delete", add, remove, where=here, **more), base
        )

    def _write_vectors(self, region, hits):
        """All in one Puffin file. Each takes in its data file's older position deletes."""
        path, content, blobs, described = self.folder / f"{uuid.uuid4()}.puffin", b"PFA1", [], []
        for task, positions in hits:
            target, merged = task.data_file.path, positions | self._deleted_positions(task)
            blob = vector_blob(merged)
            place = {"offset": len(content), "length": len(blob)}
            properties = {"referenced-data-file": target, "cardinality": str(len(merged))}
            fixed = {
                "type": "deletion-vector-v1",
                "fields": [],
                "snapshot-id": -1,
                "sequence-number": -1,
            }
            blobs.append({**fixed, **place, "properties": properties})
            described.append(
                (target, [{"file_path": target, "pos": at} for at in merged], *place.values())
            )
            content += blob
        footer = json.dumps({"blobs": blobs}).encode()
        path.write_bytes(content + b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1")
        kind = {"content": POSITIONS, "format": pb.FILE_FORMAT_PUFFIN}
        add = [
            self._describe(
                path,
                region,
                rows,
                referenced_data_file=target,
                content_offset=offset,
                content_size_bytes=size,
                **kind,
            )
            for target, rows, offset, size in described
        ]
        older = [
            f for task, _ in hits for f in task.delete_files if f.format == pb.FILE_FORMAT_PUFFIN
        ]
        return add, [pb.FileRef(path=f.path, content_offset=f.content_offset) for f in older]

    def plan_copy(self, region, ids):
        """Like plan_delete, by copy-on-write."""
        base, here, tasks = self._scan(region)
        hits = [task for task in tasks if any(row["id"] in ids for _, row in self._live(task))]
        kept = [row for task in hits for _, row in self._live(task) if row["id"] not in ids]
        add, remove = [self.write(region, kept)], [task.data_file.path for task in hits]
        return lambda **more: self.table.commit(
            change("overwrite", add, remove, where=here, **more), base
        )

    def plan_compaction(self, region):
        """Returns the function that commits it. It has no map, and leaves delete files behind."""
        base, _, tasks = self._scan(region)
        merged = self.write(region, [row for task in tasks for _, row in self._live(task)])
        rewrite = change("rewrite", [merged], [task.data_file.path for task in tasks])
        return lambda: self.table.commit(rewrite, base)
