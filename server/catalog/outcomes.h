#pragma once

#include <optional>
#include <string>

#include "server/base/clock.h"
#include "server/base/keyed.h"
#include "server/catalog/caller.h"
#include "server/catalog/pipeline.h"
#include "server/catalog/records.pb.h"

namespace firn::catalog {

// How long a client may resend under one key. Outcomes are kept twice as long, for slow clocks.
inline constexpr absl::Duration kIdempotencyLifetime = absl::Minutes(30);

// How requests with an idempotency key ended. Thread-safe.
class Outcomes {
 public:
  Outcomes(const store::Store& store, Pipeline& pipeline, const Clock& clock)
      : store_(store), pipeline_(pipeline), clock_(clock) {}

  // Calls `work` unless the caller's key has an outcome, which it then returns. Callers with one
  // key take turns. A refusal by `work` is stored, and its success must have been, by Remember;
  // a failure that leaves the outcome in doubt is not.
  absl::StatusOr<std::optional<records::Outcome>> Once(const Caller& caller,
                                                       absl::FunctionRef<absl::Status()> work);

  // Call last in the step that gives a request its effect. Does nothing if it has no key.
  absl::Status Remember(Transaction& transaction, const Caller& caller,
                        records::Outcome outcome = {}) const;

  // Deletes those that are past their time.
  absl::Status Trim(absl::Time now);

 private:
  const store::Store& store_;
  Pipeline& pipeline_;
  const Clock& clock_;
  Keyed<std::mutex> locks_;
};

// Whether `status` proves that the request has had no effect, and will have none.
bool IsRefusal(const absl::Status& status);

// The outcome of a request that is answered with a metadata file.
records::Outcome OutcomeWith(const std::string& metadata_location, const std::string& table_uuid);

}  // namespace firn::catalog
