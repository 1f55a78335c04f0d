// firn-server: puts the parts together, and runs until it is told to stop.
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "absl/synchronization/mutex.h"
#include "server/base/log.h"
#include "server/catalog/catalog.h"
#include "server/flags.h"
#include "server/grpc/server.h"
#include "server/http/site.h"
#include "server/store/rocksdb_store.h"
#include "server/warehouse/local_warehouse.h"

namespace firn {
namespace {

// Call before any thread starts, so that the signals reach only the thread that waits for them.
sigset_t BlockStopSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

std::string CannotListen(const char* protocol, const Address& address) {
  return absl::StrCat("cannot listen for ", protocol, " on ", address.host, ":", address.port);
}

absl::Status Serve(const Flags& flags) {
  const sigset_t stop_signals = BlockStopSignals();
  const std::string store_folder = flags.data_dir + "/store";
  const std::string cannot_open =
      absl::StrCat("cannot open the data folder ", Quoted(flags.data_dir));
  ASSIGN_OR_RETURN(const auto store, Within(store::OpenRocksDb(store_folder), cannot_open));
  ASSIGN_OR_RETURN(
      const auto warehouse,
      Within(warehouse::OpenLocal({flags.warehouse, flags.allowed_locations, store_folder}),
             "cannot open the warehouse"));
  const SystemClock clock;
  ASSIGN_OR_RETURN(
      const auto catalog,
      Within(catalog::Catalog::Open(flags.catalog, *store, *warehouse, clock), cannot_open));

  std::atomic<bool> serving = false;
  const auto readiness = [&] {
    return serving ? catalog->Health() : absl::UnavailableError("not serving");
  };
  ASSIGN_OR_RETURN(auto http, Within(http::Listener::Start(flags.http.host, flags.http.port,
                                                           http::Site(*catalog, readiness)),
                                     CannotListen("HTTP", flags.http)));
  ASSIGN_OR_RETURN(auto grpc,
                   Within(grpc_door::Server::Start(flags.grpc.host, flags.grpc.port, *catalog),
                          CannotListen("gRPC", flags.grpc)));
  serving = true;
  log::Info("firn-server " FIRN_VERSION " is ready: gRPC on ", flags.grpc.host, ":", grpc->port(),
            ", HTTP on ", flags.http.host, ":", http->port(), ", warehouse ", warehouse->root());

  constexpr timespec kHealthInterval{.tv_sec = 1};
  while (sigtimedwait(&stop_signals, nullptr, &kHealthInterval) < 0) {
    if (!catalog->Health().ok()) grpc->SetServing(false);
  }
  log::Info("stopping: finishing calls, then publishing");
  serving = false;
  http->Drain();
  grpc.reset();
  http.reset();
  RETURN_IF_ERROR(catalog->Close());
  log::Info("stopped");
  return absl::OkStatus();
}

}  // namespace
}  // namespace firn

int main(int argc, char** argv) {
  const std::variant<firn::Flags, int> parsed = firn::ParseFlags(argc, argv);
  const auto* flags = std::get_if<firn::Flags>(&parsed);
  if (flags == nullptr) return *std::get_if<int>(&parsed);
  firn::log::SetLevel(flags->log_level);
  // Debian builds Abseil with this debugging aid on, and gRPC locks often.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  const absl::Status status = firn::Serve(*flags);
  if (!status.ok()) firn::log::Error(status.message());
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
