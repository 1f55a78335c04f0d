#include "server/store/store.h"

#include "util/status.h"

namespace firn::store {

Range Range::Prefix(std::string prefix) {
  std::string end = prefix.substr(0, prefix.find_last_not_of('\xff') + 1);
  FIRN_CHECK(!end.empty());
  end.back() = static_cast<char>(static_cast<uint8_t>(end.back()) + 1);
  return {std::move(prefix), std::move(end)};
}

}  // namespace firn::store
