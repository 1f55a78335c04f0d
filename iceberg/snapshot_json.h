// Snapshots, and what hangs on them, in the JSON of the table spec. Decoding throws Malformed.
#pragma once

#include "iceberg/json.h"
#include "iceberg/metadata.h"

namespace firn::iceberg {

Snapshot DecodeSnapshot(const Json& json);
SnapshotRef DecodeRef(const Json& json);
Statistics DecodeStatistics(const Json& json);
Statistics DecodePartitionStatistics(const Json& json);
EncryptionKey DecodeEncryptionKey(const Json& json);

void AppendJson(const Snapshot& snapshot, int format_version, std::string& out);
Json Encode(const SnapshotRef& ref);
inline Json Encode(const Statistics& file) { return ParseJson(file.json); }
inline Json Encode(const EncryptionKey& key) { return ParseJson(key.json); }

}  // namespace firn::iceberg
