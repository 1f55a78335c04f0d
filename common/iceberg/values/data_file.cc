#include "common/iceberg/values/data_file.h"

#include <algorithm>

namespace firn::iceberg {
namespace {

// The metadata column `_file`, under whose id DuckDB 1.5 writes a position delete's path bounds.
constexpr int32_t kFileNameFieldId = 2'147'483'646;

}  // namespace

const ColumnStats* FindStats(const std::vector<ColumnStats>& columns, int32_t field_id) {
  const auto found = std::ranges::lower_bound(columns, field_id, {}, &ColumnStats::field_id);
  return found != columns.end() && found->field_id == field_id ? &*found : nullptr;
}

absl::string_view DataFile::target() const {
  if (content != Content::kPositionDeletes) return {};
  if (!referenced_data_file.empty()) return referenced_data_file;
  const ColumnStats* paths = FindStats(kDeletedPathFieldId);
  if (paths == nullptr) paths = FindStats(kFileNameFieldId);
  if (paths == nullptr || !paths->lower_bound || paths->lower_bound != paths->upper_bound) {
    return {};
  }
  return *paths->lower_bound;
}

}  // namespace firn::iceberg
