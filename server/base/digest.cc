#include "server/base/digest.h"

#include <array>

#include <openssl/evp.h>

#include "util/status.h"

namespace firn {

std::string Digest(absl::string_view bytes) {
  static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  FIRN_CHECK(EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, kSha256, nullptr) == 1);
  return {digest.begin(), digest.begin() + 16};
}

}  // namespace firn
