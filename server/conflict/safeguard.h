#pragma once

#include <cstdint>

namespace firn::conflict {

// What keeps the rows right when a commit is reconciled with concurrent ones. A test switches each
// off in turn, to prove that its model notices.
enum class Safeguard : uint8_t {
  kOverlap,           // Two commits may not delete the same position.
  kRowBounds,         // A read predicate is tested against other commits' `row_bounds`.
  kMapAddsUp,         // A map must have each live row of its inputs.
  kRemovedInputs,     // The copies of an input that was removed whole are deleted.
  kUntouchedOutputs,  // A rewrite is undone only while its outputs are untouched.
  kInputsExist,       // And only if its inputs are sure to exist.
  kCopiedDeletes,     // An undo copies the delete files that others may take for unused.
  kStillLive,         // The step checks that the files which were read are still live.
};

}  // namespace firn::conflict
