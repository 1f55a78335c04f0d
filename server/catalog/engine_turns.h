#pragma once

#include <cstdint>
#include <string>

#include "server/base/lru_cache.h"
#include "server/catalog/turns.h"

namespace firn::catalog {

// Keeps a table for the next attempt of an engine whose snapshot keeps losing. Like a lease, a turn
// only affects who goes first. Thread-safe.
class EngineTurns {
 public:
  EngineTurns(Context& context, Turns& turns) : context_(context), turns_(turns) {}

  // Whether it is now the turn of this snapshot, or of another.
  bool IsTurnOf(const records::Head& head, int64_t snapshot_id) const;
  bool IsAnothersTurn(const records::Head& head, int64_t snapshot_id) const;

  // Returns once no other snapshot has the turn.
  void Await(const std::string& uuid, int64_t snapshot_id);

  // Counts a loss, and returns whether the snapshot has lost often enough for a turn.
  bool Lose(const std::string& uuid, int64_t snapshot_id);

  enum class Grant : uint8_t { kGiven, kTaken, kNoTimeLeft };
  Grant Give(const std::string& uuid, int64_t snapshot_id);

  // These two do nothing unless it is the snapshot's turn.
  void EndInStep(TableEdit& table, int64_t snapshot_id) const;
  void End(const TableView& table, int64_t snapshot_id);

 private:
  Context& context_;
  Turns& turns_;
  LruCache<int> losses_{size_t{1} << 20};
};

}  // namespace firn::catalog
