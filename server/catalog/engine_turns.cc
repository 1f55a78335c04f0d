#include "server/catalog/engine_turns.h"

#include <algorithm>

namespace firn::catalog {
namespace {

constexpr int kLossesBeforeTurn = 2;
// Engines wait 200 ms after a second loss, and must then load the table, validate and write again.
constexpr int64_t kTurnMicros = 3'000'000;
constexpr int64_t kShortestTurnMicros = 1'000'000;
// Turns draw on an allowance that grows by half of the time between them, so they take at most a
// third of a table's time.
constexpr int64_t kFullAllowanceMicros = 2 * kTurnMicros;
constexpr int kAllowanceDivisor = 2;
constexpr size_t kBytesPerLoss = 200;

int64_t AllowanceAt(const records::Turn& last, int64_t now) {
  const int64_t left = last.allowance_micros() - (last.end_micros() - last.start_micros());
  // After the clock has stepped back, the last turn would seem to lie ahead.
  const int64_t since = now >= last.start_micros() ? now - last.end_micros() : now;
  return std::min(kFullAllowanceMicros, left + (since / kAllowanceDivisor));
}

}  // namespace

bool EngineTurns::IsTurnOf(const records::Head& head, int64_t snapshot_id) const {
  return turns_.HasTurn(head) && head.turn().snapshot_id() == snapshot_id;
}

bool EngineTurns::IsAnothersTurn(const records::Head& head, int64_t snapshot_id) const {
  return turns_.HasTurn(head) && head.turn().snapshot_id() != snapshot_id;
}

void EngineTurns::Await(const std::string& uuid, int64_t snapshot_id) {
  while (turns_.AwaitWhile(
      uuid, [&](const records::Head& head) { return IsAnothersTurn(head, snapshot_id); })) {
  }
}

bool EngineTurns::Lose(const std::string& uuid, int64_t snapshot_id) {
  const std::string key = absl::StrCat(uuid, snapshot_id);
  const auto before = losses_.Find(key);
  return *losses_.Insert(key, before != nullptr ? *before + 1 : 1, kBytesPerLoss) >=
         kLossesBeforeTurn;
}

EngineTurns::Grant EngineTurns::Give(const std::string& uuid, int64_t snapshot_id) {
  Grant grant = Grant::kNoTimeLeft;
  // A pointer commit that has found no turn must land before one begins.
  const KeyedLock lock = turns_.HoldPointerCommits(uuid);
  const absl::Status stored = context_.Edit(uuid, [&](TableEdit& table) {
    const int64_t now = absl::ToUnixMicros(context_.clock.Now());
    const int64_t allowance = AllowanceAt(table.head().turn(), now);
    grant = IsAnothersTurn(table.head(), snapshot_id) ? Grant::kTaken : Grant::kNoTimeLeft;
    if (turns_.HasTurn(table.head()) || allowance < kShortestTurnMicros) return Stale();
    records::Turn& turn = *table.mutable_head().mutable_turn();
    turn.set_snapshot_id(snapshot_id);
    turn.set_start_micros(now);
    turn.set_end_micros(now + std::min(kTurnMicros, allowance));
    turn.set_allowance_micros(allowance);
    return absl::OkStatus();
  });
  return stored.ok() ? Grant::kGiven : grant;
}

void EngineTurns::EndInStep(TableEdit& table, int64_t snapshot_id) const {
  if (!IsTurnOf(table.head(), snapshot_id)) return;
  table.mutable_head().mutable_turn()->set_end_micros(absl::ToUnixMicros(context_.clock.Now()));
}

void EngineTurns::End(const TableView& table, int64_t snapshot_id) {
  if (!IsTurnOf(table.head(), snapshot_id)) return;
  const auto end = [&](TableEdit& edit) {
    EndInStep(edit, snapshot_id);
    return absl::OkStatus();
  };
  context_.Edit(table.uuid(), end).IgnoreError();  // It runs out anyway.
  context_.Announce(table.uuid());
}

}  // namespace firn::catalog
