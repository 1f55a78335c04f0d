// The bounds on what a caller may send and be sent. docs/api.md lists them for users.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace firn::limits {

// A commit of 100,000 files with stats on a few dozen columns each.
inline constexpr int kMaxRequestBytes = 256 << 20;
// The body of a REST request, which takes many times its size once it is parsed.
inline constexpr size_t kMaxBodyBytes = size_t{64} << 20;
// What is set aside for a body: parsing can take this much for a byte, and in all.
inline constexpr size_t kMemoryPerBodyByte = 32;
inline constexpr size_t kMaxBodyMemory = 6 * kMaxBodyBytes;
// Past this, a new connection takes the place of the one that has been idle longest.
inline constexpr int kMaxHttpConnections = 4096;
// The values in a metadata file that a caller offers: about 100 MiB of it.
inline constexpr size_t kMaxMetadataValues = 8'000'000;
// A metadata file, manifest list or manifest, each of which is read whole.
inline constexpr size_t kMaxFileBytes = size_t{256} << 20;

// Names, ids and paths become keys of the store, and appear in errors.
inline constexpr size_t kMaxNameBytes = 255;
inline constexpr int kMaxNamespaceDepth = 32;
inline constexpr size_t kMaxIdBytes = 1024;
inline constexpr size_t kMaxPathBytes = 4096;
// The labels, or the snapshot properties, of one commit; history keeps them.
inline constexpr size_t kMaxLabelBytes = size_t{64} << 10;
// A partition value, which becomes a part of a key. A longer column bound is left out.
inline constexpr size_t kMaxValueBytes = 4096;
// The properties of a namespace or a table.
inline constexpr size_t kMaxPropertyBytes = size_t{1} << 20;

// One transaction locks all of its tables at once.
inline constexpr int kMaxTablesPerCommit = 100;

// For calls under way at a stop. Leaves time to publish within the 30 seconds that Kubernetes
// allows by default.
inline constexpr std::chrono::seconds kDrainTime(10);

inline constexpr int kMaxPageSize = 1000;
// A page or streamed message ends once it is this large, to stay inside the 4 MiB that gRPC
// clients accept by default.
inline constexpr size_t kMessageTargetBytes = size_t{1} << 20;

}  // namespace firn::limits
