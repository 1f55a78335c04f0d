#include "server/base/fetch.h"

#include <cstdlib>
#include <memory>

#include <arpa/inet.h>
#include <curl/curl.h>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "util/status.h"
#include "util/text.h"

namespace firn {
namespace {

constexpr auto kTimeoutSeconds = 5L;
constexpr size_t kMaxBytes = size_t{1} << 20;

size_t Collect(char* data, size_t, size_t count, void* out) {
  std::string& body = *static_cast<std::string*>(out);
  body.append(data, count);
  return body.size() > kMaxBytes ? 0 : count;
}

}  // namespace

absl::StatusOr<std::string> Fetch(const std::string& url) {
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = handle.get();
  std::string body;
  std::string reason(CURL_ERROR_SIZE, '\0');
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, kTimeoutSeconds);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
  if (absl::StartsWith(url, "http:")) curl_easy_setopt(curl, CURLOPT_PROXY, "");
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment.
  if (const char* roots = std::getenv("SSL_CERT_FILE")) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, roots);
  }
  if (curl_easy_perform(curl) == CURLE_OK) return body;
  reason.resize(reason.find('\0'));
  if (body.size() > kMaxBytes) reason = "it is larger than 1 MiB";
  return absl::UnavailableError(absl::StrCat("cannot fetch ", Quoted(url), ": ", reason));
}

bool IsSafeUrl(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parts(curl_url(), curl_url_cleanup);
  char* host = nullptr;
  if (curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl_url_get(parts.get(), CURLUPART_HOST, &host, 0) != CURLUE_OK) {
    return false;
  }
  const std::unique_ptr<char, void (*)(void*)> owned(host, curl_free);
  return absl::StartsWith(url, "https://") ||
         (absl::StartsWith(url, "http://") && IsLoopback(host));
}

absl::string_view Unbracketed(absl::string_view host) {
  return absl::StripSuffix(absl::StripPrefix(host, "["), "]");
}

bool IsLoopback(const std::string& host) {
  const std::string bare(Unbracketed(host));
  if (in_addr v4{}; inet_pton(AF_INET, bare.c_str(), &v4) == 1) {
    return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (in6_addr v6{}; inet_pton(AF_INET6, bare.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return absl::EqualsIgnoreCase(bare, "localhost");
}

}  // namespace firn
