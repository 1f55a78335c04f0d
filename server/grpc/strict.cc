#include "server/grpc/strict.h"

#include "common/util/status.h"

namespace firn::grpc_api {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

// Looks for unknown fields and enum values. An error's message is meant to be appended to the field
// path of `message`.
absl::Status Check(const Message& message);

absl::Status CheckEnum(const Message& message, const Reflection& reflection,
                       const FieldDescriptor* field) {
  const int count = field->is_repeated() ? reflection.FieldSize(message, field) : 1;
  for (int i = 0; i < count; ++i) {
    const int value = field->is_repeated() ? reflection.GetRepeatedEnumValue(message, field, i)
                                           : reflection.GetEnumValue(message, field);
    if (value != 0 && field->enum_type()->FindValueByNumber(value) == nullptr) {
      return Invalid(" has the unknown value ", value);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckNested(const Message& message, const Reflection& reflection,
                         const FieldDescriptor* field) {
  if (!field->is_repeated()) {
    return reflection.HasField(message, field) ? Check(reflection.GetMessage(message, field))
                                               : absl::OkStatus();
  }
  for (int i = 0, size = reflection.FieldSize(message, field); i < size; ++i) {
    const absl::Status status = Check(reflection.GetRepeatedMessage(message, field, i));
    if (!status.ok()) return Invalid("[", i, "]", status.message());
  }
  return absl::OkStatus();
}

absl::Status Check(const Message& message) {
  const Reflection& reflection = *message.GetReflection();
  if (const auto& unknown = reflection.GetUnknownFields(message); !unknown.empty()) {
    return Invalid(" has the unknown field number ", unknown.field(0).number());
  }
  const google::protobuf::Descriptor& descriptor = *message.GetDescriptor();
  for (int i = 0; i < descriptor.field_count(); ++i) {
    const FieldDescriptor* field = descriptor.field(i);
    const bool is_enum = field->cpp_type() == FieldDescriptor::CPPTYPE_ENUM;
    const bool is_message =
        field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE && !field->is_map();
    if (!is_enum && !is_message) continue;
    const absl::Status status =
        is_enum ? CheckEnum(message, reflection, field) : CheckNested(message, reflection, field);
    if (!status.ok()) return Invalid(".", field->name(), status.message());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckAllKnown(const Message& message) {
  const absl::Status status = Check(message);
  return status.ok()
             ? status
             : Invalid("request", status.message(), "; the client may be newer than the server");
}

}  // namespace firn::grpc_api
