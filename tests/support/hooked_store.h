#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "server/store/store.h"

namespace firn {

// A real store whose writes a test can count, delay, fail or get ahead of.
class HookedStore final : public store::Store {
 public:
  explicit HookedStore(std::unique_ptr<Store> real) : real_(std::move(real)) {}

  absl::StatusOr<store::MaybeValue> Get(const std::string& key) const override {
    return real_->Get(key);
  }
  absl::Status Scan(const store::Range& range, store::Order order,
                    store::Visitor visit) const override {
    return real_->Scan(range, order, visit);
  }
  absl::StatusOr<std::unique_ptr<Reader>> Snapshot() const override { return real_->Snapshot(); }
  absl::Status Health() const override { return real_->Health(); }
  absl::Status Recover() override { return real_->Recover(); }
  absl::Status Write(const store::Batch& batch) override {
    return hook ? hook(batch) : real_->Write(batch);
  }

  Store& real() { return *real_; }

  // Stands in for Write.
  std::function<absl::Status(const store::Batch&)> hook;

 private:
  std::unique_ptr<Store> real_;
};

}  // namespace firn
