// The settings of firn-server: its flags, their variables, and its config file.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "server/auth/gate.h"
#include "server/base/log.h"
#include "server/base/port.h"
#include "server/catalog/options.h"

namespace firn {

struct Flags {
  bool authenticates() const { return !gate.access_file.empty() || !tls.client_roots.empty(); }

  std::string data_dir = "firn-data";
  std::string warehouse;
  std::vector<std::string> allowed_locations;
  Port grpc{.number = 8180};
  Port http{.number = 8181};
  TlsFiles tls;
  auth::Options gate;
  bool insecure = false;
  catalog::Options catalog;
  log::Level log_level = log::Level::kInfo;
};

// The flags; or, after printing help or an error, the code to exit with.
std::variant<Flags, int> ParseFlags(int argc, char** argv);

}  // namespace firn
