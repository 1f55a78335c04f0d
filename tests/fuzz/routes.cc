// REST requests to a real catalog. An input is `METHOD TARGET`, header lines, an empty line and a
// body.
#include "absl/strings/str_split.h"
#include "server/base/log.h"
#include "server/catalog/catalog.h"
#include "server/http/rest/router.h"
#include "server/store/rocksdb/rocksdb_store.h"
#include "server/warehouse/local_warehouse.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/requests.h"
#include "tests/support/temp_folder.h"

namespace firn::fuzz {
namespace {

// Then the catalog starts afresh, as its table may have been dropped or have grown slow.
constexpr int kWritesPerCatalog = 20;

struct Server {
  Server() {
    log::SetLevel(log::Level::kError);
    FIRN_CHECK(catalog->namespaces().Create(NewNamespace()).ok() &&
               catalog->new_tables().Create(NewTable()).ok() &&
               catalog->file_commits().Commit(Append("a")).ok());
  }

  TempFolder folder;
  SystemClock clock;
  std::unique_ptr<store::Store> store = *store::OpenRocksDb(folder / "store");
  std::unique_ptr<warehouse::Warehouse> warehouse = *warehouse::OpenLocal({folder / "warehouse"});
  std::unique_ptr<catalog::Catalog> catalog =
      *catalog::Catalog::Open({}, *store, *warehouse, clock);
  std::unique_ptr<auth::Gate> gate = *auth::Gate::Open({}, clock);
  http::rest::Router router{*catalog, *gate, ":8180"};
  int writes = 0;
};

std::pair<std::string, std::string> Split(absl::string_view text, const char* separator) {
  return absl::StrSplit(text, absl::MaxSplits(separator, 1));
}

}  // namespace

void Fuzz(absl::string_view input) {
  // Made at once, so that it is destroyed before RocksDB's own statics.
  static std::optional<Server> server(std::in_place);
  if (server->writes > kWritesPerCatalog) server.emplace();

  const auto [head, body] = Split(input, "\n\n");
  const auto [line, fields] = Split(head, "\n");
  const auto [method, target] = Split(line, " ");
  const auto [path, query] = Split(target, "?");
  http::Request request{.method = method, .path = path, .query = query, .body = body};
  for (const absl::string_view field : absl::StrSplit(fields, '\n')) {
    request.headers.insert(Split(field, ": "));
  }
  request.headers.erase("x-firn-hold-ms");  // It would only make the next commit wait.

  const http::Response response = server->router.Answer(request);
  FIRN_CHECK(server->catalog->Health().ok());
  if (method != "GET" && response.status < 300) ++server->writes;
}

}  // namespace firn::fuzz
