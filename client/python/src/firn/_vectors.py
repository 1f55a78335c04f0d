"""Deletion vectors in Puffin files."""

import json
import struct
import zlib
from dataclasses import dataclass

from pyroaring import BitMap64

_FILE_MAGIC = b"PFA1"
_VECTOR_MAGIC = b"\xd1\xd3\x39\x64"
_POSITION_FIELD_ID = 2147483645


def _blob(bitmap: bytes) -> bytes:
    body = _VECTOR_MAGIC + bitmap
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


def decode(blob: bytes) -> BitMap64:
    """Raises ValueError if the vector is damaged."""
    bitmap = blob[8:-4]
    if blob != _blob(bitmap):
        raise ValueError("its length, magic or checksum is wrong")
    return BitMap64.deserialize(bitmap)


@dataclass(frozen=True)
class PuffinFile:
    """A file with one vector. Java's expiry deletes the file of any vector that is removed."""

    contents: bytes
    offset: int
    length: int

    @classmethod
    def of(cls, data_path: str, positions: BitMap64) -> "PuffinFile":
        positions.run_optimize()
        blob = _blob(positions.serialize())
        described = {
            "type": "deletion-vector-v1",
            "fields": [_POSITION_FIELD_ID],
            "snapshot-id": -1,
            "sequence-number": -1,
            "offset": len(_FILE_MAGIC),
            "length": len(blob),
            "properties": {"referenced-data-file": data_path, "cardinality": str(len(positions))},
        }
        footer = json.dumps({"blobs": [described], "properties": {"created-by": "Firn"}}).encode()
        size_and_flags = struct.pack("<II", len(footer), 0)
        contents = _FILE_MAGIC.join([b"", blob, footer + size_and_flags, b""])
        return cls(contents, len(_FILE_MAGIC), len(blob))
