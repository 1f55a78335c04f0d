#include "server/catalog/winners.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "wire/details.h"

namespace firn::catalog {
namespace {

// A requirement that has never held would otherwise cost all of a table's history.
constexpr int kMaxSearched = 100;

// The last commit to take a sequence number, and with it any row ids.
absl::StatusOr<int64_t> FindLastNumbered(const TableView& table) {
  const records::Head& head = table.head();
  if (head.main_sequence_number() != head.last_sequence_number()) {
    return head.last_pointer_version();
  }
  for (int64_t version = table.version(); version > table.version() - kMaxSearched; --version) {
    ASSIGN_OR_RETURN(const v1::CommitInfo info, table.Info(version));
    if (info.operation() != v1::OPERATION_METADATA) return version;
  }
  return 0;
}

// The first commit to break a requirement; else the last to change the metadata. Zero if unknown.
absl::StatusOr<int64_t> FindWinner(Context& context, const TableView& table,
                                   const iceberg::Requirements& required) {
  for (const auto& [name, snapshot_id] : required.refs) {
    if (name != iceberg::kMainBranch) continue;
    ASSIGN_OR_RETURN(const int64_t base, table.LastVersionWith(snapshot_id));
    if (base < table.version()) return base == 0 ? 0 : base + 1;
  }
  int64_t winner = table.head().last_pointer_version();
  int searched = 0;
  RETURN_IF_ERROR(context.definitions.ForEach(
      table, 0, table.version(),
      [&](int64_t version, const Definition& then) {
        const bool broken = std::ranges::any_of(
            required.ids, [&](const auto& id) { return (*then).*id.member != id.expected; });
        if (broken) winner = version;
        return broken && ++searched < kMaxSearched;
      },
      store::Order::kDescending));
  return winner;
}

std::string Explain(const absl::Status& refusal, Context& context, const TableView& table,
                    const iceberg::Requirements& required, const absl::Status& rebase) {
  if (wire::GetConflict(rebase)) return absl::StrCat(". ", rebase.message());
  const bool outnumbered = absl::StrContains(refusal.message(), ": Cannot add ");
  const int64_t version =
      (outnumbered ? FindLastNumbered(table) : FindWinner(context, table, required)).value_or(0);
  const absl::StatusOr<v1::CommitInfo> winner = table.Info(version);
  std::string text;
  if (winner.ok()) {
    text = absl::StrCat(
        ". ", winner->writer().empty() ? "Another writer" : Quoted(winner->writer()), " (version ",
        version, ", ", wire::ToString(winner->operation()), ") came first");
  }
  return rebase.ok() ? text : absl::StrCat(text, ". It was not rebased: ", rebase.message());
}

}  // namespace

absl::Status NameWinner(const absl::Status& refusal, Context& context, const TableView& table,
                        const iceberg::Requirements& required, const absl::Status& rebase) {
  if (!absl::IsAborted(refusal)) return refusal;
  return absl::AbortedError(
      absl::StrCat(refusal.message(), Explain(refusal, context, table, required, rebase)));
}

}  // namespace firn::catalog
