// The command line of firn-server.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "server/base/log.h"
#include "server/catalog/options.h"

namespace firn {

struct Address {
  std::string host = "127.0.0.1";
  int port = 0;
};

struct Flags {
  std::string data_dir = "firn-data";
  std::string warehouse;
  std::vector<std::string> allowed_locations;
  Address grpc{.port = 8180};
  Address http{.port = 8181};
  catalog::Options catalog;
  log::Level log_level = log::Level::kInfo;
};

// The flags; or, after printing help or an error, the code to exit with.
std::variant<Flags, int> ParseFlags(int argc, char** argv);

}  // namespace firn
