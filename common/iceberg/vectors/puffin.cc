#include "common/iceberg/vectors/puffin.h"

#include <zlib.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/iceberg/encoding/json.h"
#include "common/util/status.h"

namespace firn::iceberg {
namespace {

constexpr absl::string_view kFileMagic = "PFA1";
constexpr absl::string_view kVectorMagic = "\xd1\xd3\x39\x64";
constexpr size_t kWordBytes = 4;
// The metadata column `_pos`.
constexpr int32_t kPositionFieldId = 2'147'483'645;

std::string LittleEndian(size_t word) {
  std::string bytes;
  for (; bytes.size() < kWordBytes; word >>= 8) bytes.push_back(static_cast<char>(word));
  return bytes;
}

std::string BigEndian(size_t word) {
  std::string bytes = LittleEndian(word);
  std::ranges::reverse(bytes);
  return bytes;
}

std::string BlobOf(absl::string_view bitmap) {
  const std::string body = absl::StrCat(kVectorMagic, bitmap);
  const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return absl::StrCat(BigEndian(body.size()), body, BigEndian(checksum));
}

}  // namespace

absl::StatusOr<Positions> ReadVector(absl::string_view contents, const DataFile& vector) {
  const auto offset = static_cast<size_t>(vector.content_offset.value_or(-1));
  const auto size = static_cast<size_t>(vector.content_size_bytes.value_or(-1));
  if (offset > contents.size() || size > contents.size() - offset || size < 3 * kWordBytes) {
    return Invalid("content_offset and content_size_bytes do not fit the file");
  }
  const absl::string_view blob = contents.substr(offset, size);
  const absl::string_view bitmap = blob.substr(2 * kWordBytes, size - (3 * kWordBytes));
  if (blob != BlobOf(bitmap)) return Invalid("its length, magic or checksum is wrong");
  ASSIGN_OR_RETURN(Positions positions, Positions::Parse(bitmap));
  if (positions.size() == vector.record_count) return positions;
  return Invalid("it has ", positions.size(), " positions, but a record_count of ",
                 vector.record_count);
}

PuffinFile WriteVector(std::string path, const DataFile& data, const Positions& positions) {
  const std::string blob = BlobOf(positions.Serialize());
  const Json described = {
      {"type", "deletion-vector-v1"},
      {"fields", Json::array({kPositionFieldId})},
      {"snapshot-id", -1},
      {"sequence-number", -1},
      {"offset", kFileMagic.size()},
      {"length", blob.size()},
      {"properties",
       {{"referenced-data-file", data.path}, {"cardinality", absl::StrCat(positions.size())}}}};
  const std::string footer = Dump({{"blobs", Json::array({described})},
                                   {"properties", Json::object({{"created-by", "Firn"}})}});
  const std::string no_flags = LittleEndian(0);
  std::string contents = absl::StrCat(kFileMagic, blob, kFileMagic, footer,
                                      LittleEndian(footer.size()), no_flags, kFileMagic);
  return {{.path = std::move(path),
           .content = Content::kPositionDeletes,
           .format = FileFormat::kPuffin,
           .spec_id = data.spec_id,
           .partition = data.partition,
           .record_count = positions.size(),
           .size_bytes = std::ssize(contents),
           .referenced_data_file = data.path,
           .content_offset = std::ssize(kFileMagic),
           .content_size_bytes = std::ssize(blob)},
          std::move(contents)};
}

}  // namespace firn::iceberg
