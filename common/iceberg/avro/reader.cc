#include "common/iceberg/avro/reader.h"

#include <utility>

#include "absl/strings/strip.h"
#include "common/iceberg/avro/writer.h"
#include "common/iceberg/encoding/compression.h"
#include "common/iceberg/encoding/malformed.h"

namespace firn::iceberg::avro {
namespace {

using Kind = Node::Kind;

// Limits a file's decompressed size. Enough for a manifest of 100,000 files with stats on 250
// columns.
constexpr size_t kMaxDataBytes = size_t{1} << 30;

absl::string_view Take(absl::string_view& input, uint64_t size) {
  if (size > input.size()) throw Malformed("the Avro data ends early");
  const absl::string_view taken = input.substr(0, size);
  input.remove_prefix(size);
  return taken;
}

int64_t TakeLong(absl::string_view& input) {
  uint64_t zigzag = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(Take(input, 1).front());
    zigzag |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return static_cast<int64_t>((zigzag >> 1) ^ -(zigzag & 1));
  }
  throw Malformed("an Avro number is too long");
}

absl::string_view TakeBytes(absl::string_view& input) { return Take(input, TakeLong(input)); }

// Calls `take_item` `count` times, and refuses an item of zero bytes. Iceberg writes no such item,
// and with them a few bytes of input could ask for endless work.
void TakeItems(absl::string_view& input, uint64_t count, absl::FunctionRef<void()> take_item) {
  while (count-- > 0) {
    const size_t before = input.size();
    take_item();
    if (input.size() == before) throw Malformed("an Avro item is empty");
  }
}

// Reads the blocks of an array or map, calling `take_item` for each item.
void TakeBlocks(absl::string_view& input, absl::FunctionRef<void()> take_item) {
  while (const int64_t count = TakeLong(input)) {
    if (count < 0) TakeLong(input);  // The block's size in bytes.
    TakeItems(input, count < 0 ? -static_cast<uint64_t>(count) : count, take_item);
  }
}

void Expect(bool matches, const char* what) {
  if (!matches) throw Malformed("an Avro field is not ", what);
}

}  // namespace

Value Value::Next(const Node& type) const {
  if (type.kind != Kind::kUnion) return {type, input_};
  const auto branch = static_cast<uint64_t>(TakeLong(input_));
  if (branch >= type.children.size()) throw Malformed("an Avro union has no branch ", branch);
  return Next(*type.children[branch].type);
}

bool Value::Bool() const {
  Expect(type_.kind == Kind::kBoolean, "a boolean");
  return Take(input_, 1).front() != 0;
}

int32_t Value::Int() const {
  const int64_t value = Long();
  Expect(std::in_range<int32_t>(value), "an int");
  return static_cast<int32_t>(value);
}

int64_t Value::Long() const {
  Expect(type_.kind == Kind::kInt || type_.kind == Kind::kLong || type_.kind == Kind::kEnum,
         "an integer");
  return TakeLong(input_);
}

std::string Value::Bytes() const {
  if (type_.kind == Kind::kFixed) return std::string(Take(input_, type_.size));
  Expect(type_.kind == Kind::kBytes || type_.kind == Kind::kString, "a string or bytes");
  return std::string(TakeBytes(input_));
}

Literal Value::ToLiteral() const {
  switch (type_.kind) {
    case Kind::kNull:
      return Null();
    case Kind::kBoolean:
      return Bool();
    case Kind::kInt:
    case Kind::kLong:
    case Kind::kEnum:
      return Long();
    case Kind::kFloat:
    case Kind::kDouble:
      return OrThrow(
          FromBytes({.id = TypeId::kDouble}, Take(input_, type_.kind == Kind::kFloat ? 4 : 8)));
    default:
      if (type_.is_decimal) return OrThrow(FromBytes({.id = TypeId::kDecimal}, Bytes()));
      return Bytes();
  }
}

void Value::Skip() const {
  if (type_.kind == Kind::kRecord) {
    ForEachField([](const Field&, Value field) { field.Skip(); });
  } else if (type_.kind == Kind::kArray || type_.kind == Kind::kMap) {
    TakeBlocks(input_, [&] {
      if (type_.kind == Kind::kMap) TakeBytes(input_);
      Next(*type_.children.front().type).Skip();
    });
  } else {
    ToLiteral();
  }
}

void Value::ForEachField(absl::FunctionRef<void(const Field&, Value)> visit) const {
  Expect(type_.kind == Kind::kRecord, "a record");
  for (const Node::Child& child : type_.children) {
    const Value field = Next(*child.type);
    if (field.type_.kind != Kind::kNull) visit(child, field);
  }
}

void Value::ForEachItem(absl::FunctionRef<void(Value)> visit) const {
  Expect(type_.kind == Kind::kArray, "an array");
  TakeBlocks(input_, [&] {
    const Value item = Next(*type_.children.front().type);
    if (item.type_.kind != Kind::kNull) visit(item);
  });
}

FileReader::FileReader(absl::string_view contents) {
  if (!absl::ConsumePrefix(&contents, kMagic)) throw Malformed("not an Avro file");
  TakeBlocks(contents, [&] {
    const std::string key(TakeBytes(contents));
    header_[key] = std::string(TakeBytes(contents));
  });
  header_.try_emplace("avro.codec", "null");
  // A table's manifests share one schema, which takes longer to parse than a small manifest does.
  thread_local std::pair<std::string, std::shared_ptr<const Node>> last;
  if (const std::string& json = header_["avro.schema"];
      last.second == nullptr || last.first != json) {
    last = {json, ParseSchema(json)};
  }
  schema_ = last.second;
  sync_marker_ = Take(contents, kSyncMarkerBytes);
  blocks_ = contents;
}

void FileReader::ForEachRecord(absl::FunctionRef<void(Value)> visit) const {
  size_t bytes = 0;
  for (absl::string_view rest = blocks_; !rest.empty();) {
    const int64_t count = TakeLong(rest);
    const std::string block = DecompressAvroBlock(header_.at("avro.codec"), TakeBytes(rest));
    if (Take(rest, kSyncMarkerBytes) != sync_marker_) throw Malformed("an Avro block is damaged");
    bytes += block.size();
    if (bytes > kMaxDataBytes) throw Malformed("decompresses to more than 1 GiB");
    absl::string_view input = block;
    TakeItems(input, count, [&] { visit(Value(*schema_, input)); });
    if (!input.empty()) throw Malformed("an Avro block is longer than its records");
  }
}

}  // namespace firn::iceberg::avro
